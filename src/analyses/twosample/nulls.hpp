#pragma once

#include "analyses/twosample/test_problem.hpp"

// Thresholds and p-values that need no permutations (Gretton et al. 2012). Each function completes a result
// that has its sizes, its estimate and its level.

namespace mmdkit {

/// The statistic over the root of its variance, taken as standard normal.
void apply_normal_null(TestResult& result);

/// P(statistic > t) <= exp(-t^2 floor(m / 2) / 8), for an unbiased estimator and a kernel within [0, 1].
void apply_hoeffding_bound(TestResult& result);

/// P(MMD_b > sqrt(2 / m) (1 + t)) <= exp(-t^2 / 2) for such a kernel. The statistic becomes MMD_b, the root
/// of mmd2_biased.
void apply_mcdiarmid_bound(TestResult& result);

/// Collective. The gamma distribution with the null mean and variance of mmd2_biased. It takes one more pass.
void apply_gamma_null(const Context& context, const TestProblem& problem, const Measurement& found,
                      TestResult& result);

}  // namespace mmdkit

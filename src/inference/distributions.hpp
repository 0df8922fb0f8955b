#pragma once

#include <array>

#include "base/index.hpp"

// Tails and quantiles of standard distributions.

namespace mmdkit {

/// The chance of a larger value, and the value that has such a chance. Scales are 1.
double normal_tail(double z);
double normal_tail_inverse(double tail);
double gamma_tail(double shape, double value);
double gamma_tail_inverse(double shape, double tail);
double student_tail_inverse(double freedom, double tail);
double f_tail(double f, double numerator_freedom, double denominator_freedom);

/// Fisher's exact test of x among m against y among n, two-sided: the chance of all outcomes that are no
/// likelier than the observed one. Never below 1e-300.
double fisher_p_value(Index x, Index m, Index y, Index n);

/// The interval of the confidence level 1 - alpha.
std::array<double, 2> normal_interval(double estimate, double variance, double alpha);
/// Clopper and Pearson's, for the chance of success.
std::array<double, 2> binomial_interval(Index successes, Index trials, double alpha);

}  // namespace mmdkit

#pragma once

#include "analyses/twosample/test_problem.hpp"

// The estimators of MMD^2. With h((x, y), (x', y')) = k(x, x') + k(y, y') - k(x, y') - k(x', y):
//
// - paired is the mean of h over all pairs of distinct (x_i, y_i), in O(N^2 d);
// - linear is its mean over disjoint pairs, after a seeded shuffle of each sample, in O(N d).
//
// Under the permutation null, both trade x_i and y_i within pairs.

namespace mmdkit {

/// Collective. The MMD test with the options' estimator and null.
TestResult mmd_test(const Context& context, const TestProblem& problem);

}  // namespace mmdkit

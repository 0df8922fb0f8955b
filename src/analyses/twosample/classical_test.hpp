#pragma once

#include "analyses/twosample/test_problem.hpp"

namespace mmdkit {

/// Collective. One of the methods that use no kernel, with the labelings and the design of the MMD test.
/// Every rank holds all the rows or all their distances, and the ranks share the labelings.
TestResult classical_test(const Context& context, const TestProblem& problem);

}  // namespace mmdkit

#pragma once

#include "analyses/twosample/sums/pooled_rows.hpp"

namespace mmdkit::twosample {

/// One two-sample test that has passed its checks.
struct TestProblem {
  const PooledRows& pooled;
  const Design& design;
  const TestOptions& options;
  /// Whether the caller wants more than the p-value.
  bool in_full = true;
  /// As in DrawPlan. Only the MMD test with the permutation null stops early.
  Index enough_reached = 0;
  const SourcePointer& rows = pooled.values;
};

/// Collective. Whichever of the next two the options ask for.
TestResult run_test(const Context& context, const TestProblem& problem);

/// Collective. The MMD test with the options' estimator and null.
TestResult mmd_test(const Context& context, const TestProblem& problem);

/// Collective. One of the methods that use no kernel, with the labelings and the design of the MMD test.
/// Every rank holds all the rows or all their distances, and the ranks divide the labelings.
TestResult classical_test(const Context& context, const TestProblem& problem);

/// Collective. The least memory that classical_test takes.
Index classical_test_bytes(const Context& context, const SourceShape& rows, Method method);

}  // namespace mmdkit::twosample

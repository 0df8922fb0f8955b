#pragma once

#include <memory>
#include <vector>

#include "analyses/twosample/many/driver.hpp"

namespace mmdkit::twosample {

/// One two-sample test that has passed its checks, and the way to the pairs of its rows.
struct TestProblem {
  const SourcePointer& rows;
  const Design& design;
  const TestOptions& options;
  /// If set, the rows are the listed ones of these, whose pairs may be known already.
  const SharedSamples* shared = nullptr;
  std::vector<Index> row_list;

  /// Collective. The caller's context holds the rows and what its pass needs.
  [[nodiscard]] std::unique_ptr<TileSource> tiles(const Context& context, Geometry geometry) const;
  /// Collective. The options' kernel, with its bandwidth settled, for contrasts.
  [[nodiscard]] Kernel kernel(const Context& context) const;
  /// The kernel, once a measurement has settled the bandwidth.
  [[nodiscard]] Kernel kernel(const Measurement& found) const;
  /// Collective. `measure` under that kernel.
  [[nodiscard]] Measurement measure(const Context& context, const MeasureRequest& request) const;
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

#pragma once

#include <map>
#include <memory>
#include <vector>

#include "analyses/twosample/sums/measure.hpp"
#include "engine/tiles/pair_table.hpp"

namespace mmdkit {

/// Says that a test's rows are some of a larger set, whose pairs may be known already.
struct SharedSubset {
  const std::map<Geometry, SharedRows>& all;
  std::vector<Index> row_list;
};

/// One two-sample test that has passed its checks, and the way to the pairs of its rows.
struct TestProblem {
  const SourcePointer& rows;
  const Design& design;
  const TestOptions& options;
  /// May be null.
  const SharedSubset* shared = nullptr;

  /// Collective. The caller's context holds the rows and what its pass needs.
  [[nodiscard]] std::unique_ptr<TileSource> tiles(const Context& context, Geometry geometry) const;
  /// Collective. The options' kernel, with its bandwidth settled, for contrasts.
  [[nodiscard]] Kernel kernel(const Context& context) const;
  /// The same once a measurement has settled the bandwidth.
  [[nodiscard]] Kernel kernel(const Measurement& found) const;
  /// Collective. `measure` under that kernel.
  [[nodiscard]] Measurement measure(const Context& context, const MeasureRequest& request) const;
};

/// Sets the verdict, the threshold and the null statistics, unless there are no labelings.
void conclude(const Context& context, const Labelings& labelings, const NullDraws& draws, TestResult& result);

}  // namespace mmdkit

#pragma once

#include <string>

#include "analyses/match/summaries/number_column.hpp"
#include "base/matrix.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

struct BandwidthRule {
  /// The bandwidth of all pairs. When empty, each has its own median, but no less than `least`.
  std::optional<double> given;
  double least = 0.0;

  double operator()(const NumberColumn& a, const NumberColumn& b) const {
    return given ? *given : std::max(pair_median(a, b), least);
  }
};

/// Columns of one type from both tables, to be compared each with each.
struct NumberBlock {
  /// A plural noun for progress lines, which must differ between blocks.
  std::string name;
  BandwidthRule bandwidth;
  std::vector<NumberColumn*> a;
  std::vector<NumberColumn*> b;
};

/// The biased MMD^2 of every pair under the Gaussian kernel, to within 1e-8. A column costs O(rows) for each
/// octave of bandwidths that it meets, and a pair costs in proportion to its summaries, not its rows.
Matrix number_costs(const Context& context, const NumberBlock& block);

}  // namespace mmdkit::matching

#pragma once

#include <string>
#include <vector>

#include "analyses/twosample/sums/measure.hpp"
#include "engine/landmarks/feature_blocks.hpp"

namespace mmdkit::twosample {

/// What a sweep over some labelings found.
struct Findings {
  FeatureSum all;
  /// The sums over the units that the first of the labelings calls X.
  FeatureSum observed_x;
  std::vector<double> statistics;

  auto fields() { return MMDKIT_NAMED(all, observed_x, statistics); }
};

/// Collective. One sweep over the features of the design's units, for a run of the labelings. Without any
/// labelings, number 0 still stands for the observed one. The stage `name` keeps the findings in place of the
/// sweep's own state, which is far larger.
Findings sweep_labelings(const Context& context, FeatureBlocks& units, const MeasureRequest& request,
                         Range numbers, const std::string& name);

/// Collective. The memory for such a sweep.
Index label_sums_bytes(const Context& context, Index units, Index width, Index labelings);

}  // namespace mmdkit::twosample

#pragma once

#include <string>
#include <vector>

#include "engine/landmarks/feature_blocks.hpp"
#include "inference/contrast.hpp"

namespace mmdkit::twosample {

struct LabelSums {
  FeatureSum all;
  /// The features, each weighted by the share of X in its stratum.
  std::vector<double> expected_x;
  /// For each labelling, over the units that it calls X.
  std::vector<FeatureSum> in_x;
};

/// Collective. One sweep over the features of the design's units, for a run of the labelings. Without any
/// labelings, number 0 still stands for the observed one.
LabelSums sum_by_labelings(const Context& context, FeatureBlocks& units, const Design& design,
                           const Labelings& labelings, Range numbers, const std::string& name);

/// Collective. The memory for that.
Index label_sums_bytes(const Context& context, Index units, Index width, Index labelings);

}  // namespace mmdkit::twosample

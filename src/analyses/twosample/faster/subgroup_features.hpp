#pragma once

#include "engine/landmarks/feature_blocks.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit::twosample {

/// The sum of the features of each subgroup's units, which gives the size of the difference under strata or
/// pairs.
class SubgroupFeatures {
 public:
  /// Collective. One sweep, if the design needs it and does not have too many subgroups.
  static std::optional<SubgroupFeatures> of(const Context& context, FeatureBlocks& units,
                                            const Design& design, const std::string& name);

  /// Collective. With subjects, `unit_rows` are the units' features, in memory.
  [[nodiscard]] Subgroups::Terms terms(const RowSource& unit_rows, const Measurement& found) const;
  /// From a unit's features and their squared length. It leaves out the partner.
  [[nodiscard]] UnitSums sums_of(Index unit, std::span<const double> features, double with_self) const;

 private:
  SubgroupFeatures(const Context& context, FeatureBlocks& units, const Design& design,
                   const std::string& name);

  [[nodiscard]] std::span<const double> sum_of(Index subgroup) const {
    return std::span(sums_).subspan(subgroup * width_, width_);
  }

  Subgroups subgroups_;
  Index width_;
  std::vector<double> sums_;
  /// Each subgroup's 0/1 label less its stratum's share of X, and the sum of all features weighted by those.
  std::vector<double> labels_;
  std::vector<double> by_labels_;
};

}  // namespace mmdkit::twosample

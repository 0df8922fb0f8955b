#include "analyses/twosample/faster/subgroup_features.hpp"

#include "kernel/algebra/dense.hpp"

namespace mmdkit::twosample {
namespace {

/// Every block of rows adds this many terms at most, which take some 40 MB.
constexpr Index most_subgroup_features = Index{1} << 18;

double feature_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::optional<SubgroupFeatures> SubgroupFeatures::of(const Context& context, FeatureBlocks& units,
                                                     const Design& design, const std::string& name) {
  if (!Subgroups::are_needed(design)) return {};
  if (2 * design.stratum_count() * units.width() <= most_subgroup_features)
    return SubgroupFeatures(context, units, design, name);
  context.log->warn(
      "there are too many strata for --landmarks to give the size of the difference; use fewer landmarks");
  return {};
}

SubgroupFeatures::SubgroupFeatures(const Context& context, FeatureBlocks& units, const Design& design,
                                   const std::string& name)
    : subgroups_(design), width_(units.width()), labels_(subgroups_.count()), by_labels_(width_) {
  const auto add = [&](const FeatureBlock& block, std::span<double> terms) {
    constexpr double whole = 1.0;
    for (Index i = 0; i < block.rows.size(); ++i)
      add_scaled_rows(block.features.row_block({i, i + 1}), &whole,
                      &terms[subgroups_.subgroup_of(block.rows.begin + i) * width_]);
  };
  sums_ = units.sum(context, subgroups_.count() * width_, add, name);
  for (Index unit = 0; unit < design.units(); ++unit)
    labels_[subgroups_.subgroup_of(unit)] = (unit < design.m_units() ? 1.0 : 0.0) - design.x_fraction(unit);
  for (Index subgroup = 0; subgroup < subgroups_.count(); ++subgroup) {
    for (Index k = 0; k < width_; ++k) by_labels_[k] += labels_[subgroup] * sum_of(subgroup)[k];
  }
}

Subgroups::Terms SubgroupFeatures::terms(const RowSource& unit_rows, const Measurement& found) const {
  Matrix pair(2, width_);
  const auto of_subgroups = [&](Index a, Index b) { return feature_product(sum_of(a), sum_of(b)); };
  const auto of_units = [&](Index a, Index b) {
    unit_rows.read(std::array{a, b}, {0, width_}, pair.view());
    return feature_product(pair.row(0), pair.row(1));
  };
  return subgroups_.terms_of(of_subgroups, of_units, found.with_self, found.held);
}

UnitSums SubgroupFeatures::sums_of(Index unit, std::span<const double> features, double with_self) const {
  const Index subgroup = subgroups_.subgroup_of(unit);
  return {with_self, feature_product(features, sum_of(subgroup)) - with_self,
          feature_product(features, sum_of(subgroup ^ 1)),
          feature_product(features, by_labels_) - labels_[subgroup] * with_self};
}

}  // namespace mmdkit::twosample

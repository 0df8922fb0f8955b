#include "inference/effect_size.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace mmdkit {
namespace {

/// `spread` is the sum of the two groups' variances in feature space.
void set_size(double difference, double spread, Estimate& estimate) {
  estimate.difference = difference;
  const double whole = difference + 2.0 * spread;
  estimate.share = whole > 0.0 ? std::optional(difference / whole) : std::nullopt;
}

}  // namespace

void set_effect_size(const GroupSums& sums, Estimate& estimate) {
  set_size(sums.mmd2(), sums.spread(), estimate);
}

Subgroups::Subgroups(const Design& design) : design_(design) {
  std::vector<double> partners;
  for (Index unit = 0; unit < design.units(); ++unit) {
    const Index stratum = design.stratum_of(unit);
    partners.resize(std::max(std::ssize(partners), stratum + 1));
    sizes_.resize(2 * partners.size());
    if (sizes_[subgroup_of(unit)]++ > 0.0) ++freedom_[subgroup_of(unit) % 2];
    if (design.partner_of(unit) > unit) ++partners[stratum];
  }
  // The third term is the partners' values less the mean of the other pairs across their stratum, which
  // estimates their covariance. Where every subgroup is a single unit, it is the plain sum across.
  const bool matched = freedom_[0] + freedom_[1] == 0.0;
  for (std::size_t stratum = 0; stratum < partners.size(); ++stratum) {
    const double others = sizes_[2 * stratum] * sizes_[2 * stratum + 1] - partners[stratum];
    const bool weighed = !matched && others > 0.0;
    across_weights_.push_back(matched ? 1.0 : weighed ? -partners[stratum] / others : 0.0);
    partner_weights_.push_back(weighed ? 1.0 - across_weights_.back() : 0.0);
    if (weighed) weighed_partners_ += partners[stratum];
  }
}

Subgroups::Terms Subgroups::terms_of(std::span<const UnitSums> units, const HeldUnits& held) const {
  std::array<long double, 3> terms{};
  const auto add = [&](Index unit, Index at) {
    const Index subgroup = subgroup_of(unit);
    terms[subgroup % 2] += 0.5 * units[at].own_subgroup / sizes_[subgroup];
    terms[2] += 0.5 * (across_weights_[subgroup / 2] * units[at].other_subgroup +
                       partner_weights_[subgroup / 2] * units[at].partner);
  };
  held.for_each({0, design_.units()}, add, terms);
  return {static_cast<double>(terms[0]), static_cast<double>(terms[1]), static_cast<double>(terms[2])};
}

Subgroups::Terms Subgroups::terms_of(const Product& of_subgroups, const Product& of_units,
                                     std::span<const double> with_self, const HeldUnits& held) const {
  Terms terms{};
  for (Index subgroup = 0; subgroup < count(); ++subgroup) {
    if (sizes_[subgroup] == 0.0) continue;
    terms[subgroup % 2] += 0.5 * of_subgroups(subgroup, subgroup) / sizes_[subgroup];
    if (subgroup % 2 == 1 && sizes_[subgroup - 1] > 0.0 && across_weights_[subgroup / 2] != 0.0)
      terms[2] += across_weights_[subgroup / 2] * of_subgroups(subgroup - 1, subgroup);
  }
  const auto add = [&](Index unit, Index at) {
    const Index subgroup = subgroup_of(unit);
    terms[subgroup % 2] -= 0.5 * with_self[at] / sizes_[subgroup];
    if (const Index partner = design_.partner_of(unit); partner > unit)
      terms[2] += partner_weights_[subgroup / 2] * of_units(unit, partner);
  };
  held.for_each({0, design_.units()}, add, terms);
  return terms;
}

void Subgroups::set_effect_size(const Terms& terms, std::span<const double> with_self, Estimate& estimate,
                                const HeldUnits& held) const {
  // For each group: the squares about its subgroups' means, and the sum of c^2. And the sum of -c c' over
  // partners.
  std::array<long double, 2> squares{-2.0 * terms[0], -2.0 * terms[1]};
  std::array<double, 2> label_squares{};
  double partner_products = 0.0;
  long double mixed_self = 0.0L;
  const auto add = [&](Index unit, Index at) {
    const Index subgroup = subgroup_of(unit);
    const double x_fraction = design_.x_fraction(unit);
    squares[subgroup % 2] += with_self[at] * (1.0 - 1.0 / sizes_[subgroup]);
    label_squares[subgroup % 2] += std::pow(design_.centred_label(unit), 2);
    if (design_.partner_of(unit) > unit) partner_products += x_fraction * (1.0 - x_fraction);
    if (sizes_[subgroup ^ 1] > 0.0) mixed_self += with_self[at];
  };
  held.for_each({0, design_.units()}, add, squares, label_squares, partner_products, mixed_self);
  const double scatter = design_.label_scatter();
  const double centred = design_.has_strata() ? estimate.statistic : estimate.mmd2_biased;

  if (freedom_[0] + freedom_[1] == 0.0) {
    // Each stratum is one X and one Y. Products of two strata's differences hold no noise, and their squares
    // do.
    const double strata = 2.0 * scatter;
    estimate.difference = estimate.share = std::nullopt;
    if (strata < 2.0) return;
    const double mean_square = (static_cast<double>(mixed_self) - 2.0 * terms[2]) / strata;
    const double difference = (strata * centred - mean_square) / (strata - 1.0);
    return set_size(difference, mean_square - difference, estimate);
  }
  const auto variance = [&](int group) {
    if (freedom_[group] == 0.0) group = 1 - group;
    return static_cast<double>(squares[group]) / freedom_[group];
  };
  const double covariance = weighed_partners_ > 0.0 ? terms[2] / weighed_partners_ : 0.0;
  const double bias =
      label_squares[0] * variance(0) + label_squares[1] * variance(1) - 2.0 * partner_products * covariance;
  set_size(centred - bias / (scatter * scatter), variance(0) + variance(1), estimate);
}

double mean_difference(const Design& design, std::span<const double> by_row) {
  // Less the first value, so that a large offset does not cancel.
  std::array<long double, 2> sums{};
  for (Index row = 0; row < design.rows(); ++row) {
    const bool in_x = row < design.m();
    const double label = design.has_strata() ? std::abs(design.centred_label(design.unit_of(row))) : 1.0;
    sums[in_x ? 0 : 1] += label * design.weight_of(row) * (by_row[row] - by_row.front());
  }
  if (!design.has_strata())
    return static_cast<double>(sums[0] / design.m_units() - sums[1] / design.n_units());
  return static_cast<double>(sums[0] - sums[1]) / design.label_scatter();
}

std::optional<std::string> rounding_doubt(const Measurement& found, Precision precision) {
  const bool single = precision == Precision::float32;
  const GroupSums& sums = found.groups;
  const double size =
      std::abs(sums.self_x + sums.self_y) / (sums.m + sums.n) + std::abs(sums.across) / (sums.m * sums.n);
  const double step =
      size * (single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon());
  // Groups that are each constant have no spread, and may still differ plainly.
  bool swamped = sums.spread() + std::abs(sums.mmd2()) <= 100.0 * step;
  if (const std::vector<double>& draws = found.draws.statistics; draws.size() > 2) {
    const auto [lowest, highest] = std::ranges::minmax(draws);
    swamped = swamped || highest - lowest <= 50.0 * found.draws.tolerance;
  } else {
    swamped = swamped || std::abs(sums.mmd2()) < 0.1 * relative_rounding * size;
  }
  if (!swamped) return {};
  return fmt::format(
      "rounding swamps the statistic: under the {} kernel, relabelings differ by no more than rounding "
      "errors do, so "
      "neither its size nor p tells whether the groups differ; unless the rows are all but equal, {}{}",
      found.estimate.kernel.name, single ? "leave out --precision single, or " : "",
      found.estimate.kernel.bandwidth
          ? "take a bandwidth nearer to the median distance"
          : "remove large offsets and outliers, as with --transform zscore, or use --kernel gaussian");
}

}  // namespace mmdkit

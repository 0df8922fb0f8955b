#include "inference/contrast.hpp"

#include <cmath>

#include "inference/distributions.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit {
namespace {

/// The sizes of the marked group and of the other.
std::pair<double, double> marked_sizes(const Design& design) {
  const auto m = static_cast<double>(design.m_units());
  const auto n = static_cast<double>(design.n_units());
  return {std::min(m, n), std::max(m, n)};
}

Quadratic unbiased_quadratic(const Design& design, std::span<const double> with_others,
                             const HeldUnits& held) {
  const auto [marked, others] = marked_sizes(design);
  const UnbiasedWeights weights(marked, others);
  Quadratic quadratic{weights.within_x + weights.within_y - 2.0 * weights.across,
                      {with_others.begin(), with_others.end()},
                      weights.within_y * held.total(with_others, {0, design.rows()})};
  for (double& term : quadratic.per_row) term *= -2.0 * (weights.within_y - weights.across);
  return quadratic;
}

/// One sample's part of the delete-one jackknife. Leaving out unit i changes mmd2 only through its two sums.
long double jackknife_part(const HeldUnits& held, Range units, std::span<const double> within,
                           std::span<const double> across, double others) {
  const auto size = static_cast<double>(units.size());
  const double mean_within = held.total(within, units) / size;
  const double mean_across = held.total(across, units) / size;
  long double squares = 0.0L;
  const auto add = [&](Index /*unit*/, Index i) {
    const double change =
        2.0 / (size - 1.0) * ((across[i] - mean_across) / others - (within[i] - mean_within) / (size - 2.0));
    squares += static_cast<long double>(change) * change;
  };
  held.for_each(units, add, squares);
  return (size - 1.0) / size * squares;
}

}  // namespace

GroupSums LabelForms::group_sums(const Design& design) const {
  const auto [m, n] = marked_sizes(design);
  const double across = with_weights - own;
  return {m, n, own - m, weights - own - 2.0 * across - n, across, m, n};
}

Quadratic quadratic_of(Contrast contrast, const Design& design, std::span<const double> with_others,
                       std::span<const double> with_self, const HeldUnits& held) {
  if (contrast == Contrast::unbiased) return unbiased_quadratic(design, with_others, held);
  const double scatter = design.label_scatter();
  Quadratic quadratic{1.0 / (scatter * scatter), std::vector<double>(with_self.size()), 0.0};
  long double constant = 0.0L;
  const auto add = [&](Index row, Index i) {
    const double fraction = design.marked_fraction(design.unit_of(row));
    const double with_fractions =
        with_others[i] * (design.has_strata() ? 1.0 : fraction) + with_self[i] * fraction;
    quadratic.per_row[i] = quadratic.form_factor * (with_self[i] - 2.0 * with_fractions);
    constant += fraction * with_fractions;
  };
  held.for_each({0, design.rows()}, add, constant);
  quadratic.constant = quadratic.form_factor * static_cast<double>(constant);
  return quadratic;
}

// With mean features a in X and b in Y, the unbiased statistic is |a - b|^2, less what each sample's own
// variance adds to that.
double unbiased_contrast(const Design& design, const FeatureSum& all, const FeatureSum& in_x) {
  const auto m = static_cast<double>(design.m_units());
  const auto n = static_cast<double>(design.n_units());
  double distance = 0.0;
  double x_variance = in_x.squares / m;
  double y_variance = (all.squares - in_x.squares) / n;
  for (std::size_t k = 0; k < all.features.size(); ++k) {
    const double a = in_x.features[k] / m;
    const double b = (all.features[k] - in_x.features[k]) / n;
    distance += (a - b) * (a - b);
    x_variance -= a * a;
    y_variance -= b * b;
  }
  return distance - x_variance / (m - 1.0) - y_variance / (n - 1.0);
}

double centred_contrast(double scatter, std::span<const double> expected_x, const FeatureSum& in_x) {
  double contrast = 0.0;
  for (std::size_t k = 0; k < expected_x.size(); ++k)
    contrast += std::pow((in_x.features[k] - expected_x[k]) / scatter, 2);
  return contrast;
}

void estimate_difference(const Design& design, double alpha, Measurement& sums) {
  const HeldUnits& held = sums.held;
  const Range x{0, design.m_units()};
  const Range y{design.m_units(), design.units()};
  const GroupSums& groups = sums.groups = {.m = static_cast<double>(design.m_units()),
                                           .n = static_cast<double>(design.n_units()),
                                           .within_x = held.total(sums.with_x, x),
                                           .within_y = held.total(sums.with_y, y),
                                           .across = held.total(sums.with_y, x),
                                           .self_x = held.total(sums.with_self, x),
                                           .self_y = held.total(sums.with_self, y)};
  Estimate& estimate = sums.estimate = {.mmd2 = groups.mmd2(), .mmd2_biased = groups.mmd2_biased()};
  set_effect_size(groups, estimate);
  if (groups.m < 3.0 || groups.n < 3.0) return;
  const long double variance = jackknife_part(held, x, sums.with_x, sums.with_y, groups.n) +
                               jackknife_part(held, y, sums.with_y, sums.with_x, groups.m);
  // A variance is of the fourth power of the values under the linear kernel, and so the first to leave the
  // range.
  if (variance != 0.0L && !std::isnormal(static_cast<double>(variance))) return;
  estimate.variance = static_cast<double>(variance);
  estimate.interval = normal_interval(estimate.mmd2, *estimate.variance, alpha);
}

}  // namespace mmdkit

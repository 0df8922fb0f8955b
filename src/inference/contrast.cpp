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

/// Each held row's part of its unit's centring_term.
std::vector<double> centring_terms(const Design& design, std::span<const double> in_stratum,
                                   const HeldUnits& held) {
  std::vector<double> sizes(design.stratum_count());
  std::vector<double> totals(design.stratum_count());
  for (Index unit = 0; unit < design.units(); ++unit) ++sizes[design.stratum_of(unit)];
  const auto add = [&](Index row, Index i) {
    totals[design.stratum_of(design.unit_of(row))] += in_stratum[i];
  };
  held.for_each({0, design.rows()}, add, totals);
  std::vector<double> terms(in_stratum.size());
  for (Index i = 0; i < std::ssize(terms); ++i) {
    const Index row = held.own.begin + i;
    const Index stratum = design.stratum_of(design.unit_of(row));
    terms[i] = centring_term(design.weight_of(row), in_stratum[i], sizes[stratum], totals[stratum]);
  }
  return terms;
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

Quadratic quadratic_of(Contrast contrast, const Design& design, const RowSums& sums, const HeldUnits& held) {
  const bool is_unbiased = contrast == Contrast::unbiased;
  if (is_unbiased && !design.has_strata()) return unbiased_quadratic(design, sums.with_others, held);
  // c'Uc is c'Kc with twice the centring terms in place of the diagonal.
  const std::vector<double> terms =
      is_unbiased ? centring_terms(design, sums.in_stratum, held) : std::vector<double>();
  const double scatter = design.label_scatter();
  Quadratic quadratic{1.0 / (scatter * scatter), std::vector<double>(sums.with_self.size()), 0.0};
  long double constant = 0.0L;
  const auto add = [&](Index row, Index i) {
    const Index unit = design.unit_of(row);
    const double fraction = design.marked_fraction(unit);
    const double self = is_unbiased ? 2.0 * terms[i] : sums.with_self[i];
    const double with_fractions =
        sums.with_others[i] * (design.has_strata() ? 1.0 : fraction) + self * fraction;
    quadratic.per_row[i] = quadratic.form_factor * (self - 2.0 * with_fractions);
    const double label = design.centred_label(unit);
    constant += fraction * with_fractions + label * label * (sums.with_self[i] - self);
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
  const long double x_part = jackknife_part(held, x, sums.with_x, sums.with_y, groups.n);
  const long double y_part = jackknife_part(held, y, sums.with_y, sums.with_x, groups.m);
  const long double variance = x_part + y_part;
  // A variance is of the fourth power of the values under the linear kernel, and so the first to leave the
  // range.
  if (variance != 0.0L && !std::isnormal(static_cast<double>(variance))) return;
  estimate.variance = static_cast<double>(variance);
  estimate.interval = {estimate.mmd2, estimate.mmd2};
  if (variance == 0.0L) return;

  // The variance is taken to grow as the biased estimate does, which has the noise on top of mmd2.
  const auto x_fraction = static_cast<double>(x_part / variance);
  const double freedom =
      1.0 / (std::pow(x_fraction, 2) / (groups.m - 1.0) + std::pow(1.0 - x_fraction, 2) / (groups.n - 1.0));
  const double reach = student_tail_inverse(freedom, 0.5 * alpha) * std::sqrt(*estimate.variance);
  const double biased = estimate.mmd2_biased - std::min(estimate.mmd2, 0.0);
  const double half = biased > 0.0 ? 0.5 * reach * (reach / biased) : 0.0;
  estimate.interval = {estimate.mmd2 - reach, estimate.mmd2 + half + std::hypot(half, reach)};
}

}  // namespace mmdkit

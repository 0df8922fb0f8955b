#include "analyses/twosample/sums/measure.hpp"

#include <cmath>

#include "base/error.hpp"
#include "inference/distributions.hpp"
#include "kernel/overflow.hpp"

namespace mmdkit {
namespace {

std::vector<double> by_unit(const Design& design, std::span<const double> by_row) {
  std::vector<double> sums(design.units());
  for (Index row = 0; row < design.rows(); ++row) sums[design.unit_of(row)] += by_row[row];
  return sums;
}

/// One sample's part of the delete-one jackknife. Leaving out unit i changes mmd2 only through its two sums.
double jackknife_part(std::span<const double> within, std::span<const double> across, double others) {
  const auto size = static_cast<double>(within.size());
  const double mean_within = total(within) / size;
  const double mean_across = total(across) / size;
  long double squares = 0.0L;
  for (std::size_t i = 0; i < within.size(); ++i) {
    const double change =
        2.0 / (size - 1.0) * ((across[i] - mean_across) / others - (within[i] - mean_within) / (size - 2.0));
    squares += change * change;
  }
  return (size - 1.0) / size * static_cast<double>(squares);
}

/// A statistic as a function of the label bits s: form_factor * s'Ks + s'per_row + constant, K without its
/// diagonal.
struct Quadratic {
  double form_factor = 0.0;
  std::vector<double> per_row;
  double constant = 0.0;
};

Quadratic unbiased_quadratic(const Design& design, const KernelSums& sums) {
  const auto marked = static_cast<double>(std::min(design.m_units(), design.n_units()));
  const auto others = static_cast<double>(std::max(design.m_units(), design.n_units()));
  const double within_others = 1.0 / (others * (others - 1.0));
  const double across = 1.0 / (marked * others);
  Quadratic quadratic{1.0 / (marked * (marked - 1.0)) + within_others + 2.0 * across, sums.for_labelings,
                      within_others * total(sums.for_labelings)};
  for (double& term : quadratic.per_row) term *= -2.0 * (within_others + across);
  return quadratic;
}

Quadratic centred_quadratic(const Design& design, std::span<const double> with_others,
                            std::span<const double> with_self) {
  double length = 0.0;
  for (Index unit = 0; unit < design.units(); ++unit)
    length += design.x_share(unit) * (1.0 - design.x_share(unit));
  Quadratic quadratic{1.0 / (length * length), std::vector<double>(design.rows()), 0.0};
  long double constant = 0.0L;
  for (Index row = 0; row < design.rows(); ++row) {
    const double share = marked_share(design, design.unit_of(row));
    const double with_shares =
        with_others[row] * (design.has_strata() ? 1.0 : share) + with_self[row] * share;
    quadratic.per_row[row] = quadratic.form_factor * (with_self[row] - 2.0 * with_shares);
    constant += share * with_shares;
  }
  quadratic.constant = quadratic.form_factor * static_cast<double>(constant);
  return quadratic;
}

double statistic_within_strata(const Design& design, const KernelSums& sums) {
  const Quadratic quadratic = centred_quadratic(design, sums.with_shares, sums.with_self);
  const Range marked = bits_mark_x(design) ? Range{0, design.m()} : Range{design.m(), design.rows()};
  const auto part = [&](std::span<const double> values) {
    return total(values.subspan(marked.begin, marked.size()));
  };
  return quadratic.form_factor * part(bits_mark_x(design) ? sums.with_x : sums.with_y) +
         part(quadratic.per_row) + quadratic.constant;
}

NullDraws null_draws(const Communicator& comm, const LabelBlock& labels, const Kernel& kernel,
                     const KernelSums& sums, const Quadratic& quadratic) {
  NullDraws draws{labels.marked_sums(comm, quadratic.per_row)};
  double size = std::abs(quadratic.form_factor * sums.forms[0]) + std::abs(draws.statistics[0]) +
                std::abs(quadratic.constant);
  // Values of either sign may cancel in those terms, but none is larger than the diagonal.
  if (kernel.geometry() != Geometry::squared_distance)
    size += std::abs(total(sums.with_self)) / static_cast<double>(sums.with_self.size());
  draws.tolerance = tie_share * size;
  for (std::size_t b = 0; b < sums.forms.size(); ++b)
    draws.statistics[b] += quadratic.form_factor * sums.forms[b] + quadratic.constant;
  return draws;
}

}  // namespace

void add_estimates(const Design& design, const Kernel& kernel, double alpha, Measurement& result) {
  const auto x_part = [&](std::span<const double> values) { return values.first(design.m_units()); };
  const auto y_part = [&](std::span<const double> values) { return values.subspan(design.m_units()); };
  const auto m = static_cast<double>(design.m_units());
  const auto n = static_cast<double>(design.n_units());
  const double xx = total(x_part(result.with_x));
  const double yy = total(y_part(result.with_y));
  const double cross = 2.0 * total(x_part(result.with_y)) / (m * n);

  Estimate& estimate = result.estimate;
  estimate.kernel = kernel.describe();
  estimate.mmd2 = xx / (m * (m - 1.0)) + yy / (n * (n - 1.0)) - cross;
  estimate.mmd2_biased = (xx + total(x_part(result.with_self))) / (m * m) +
                         (yy + total(y_part(result.with_self))) / (n * n) - cross;
  if (!std::isfinite(estimate.mmd2) || !std::isfinite(estimate.mmd2_biased)) {
    throw kernel_overflow_error(estimate.kernel.name);
  }
  // It is a squared length, which only rounding can take below zero.
  if (kernel.kind != KernelKind::precomputed) estimate.mmd2_biased = std::max(0.0, estimate.mmd2_biased);
  if (m < 3.0 || n < 3.0) return;
  estimate.variance = jackknife_part(x_part(result.with_x), x_part(result.with_y), n) +
                      jackknife_part(y_part(result.with_y), y_part(result.with_x), m);
  estimate.interval = normal_interval(estimate.mmd2, *estimate.variance, alpha);
}

std::vector<Measurement> measure(const Context& context, TileSource& tiles, const MeasureRequest& request,
                                 std::span<const PassKernel> kernels) {
  const Design& design = request.design;
  const Index labelings = request.labelings.count();
  std::optional<LabelBlock> drawn;
  const LabelBlock& labels = request.labels != nullptr
                                 ? *request.labels
                                 : drawn.emplace(context, tiles.grid(), design, request.labelings);
  KernelSumsPass pass(context, tiles, design, labels, labelings, kernels,
                      fmt::format("sums/{}", kernel_names[kernels.front().kernel.kind]));

  std::vector<Measurement> results;
  for (const auto& [kernel, rounded] : kernels) {
    const KernelSums sums = pass.take(context.comm, std::ssize(results));
    Measurement result{
        {}, {}, by_unit(design, sums.with_x), by_unit(design, sums.with_y), by_unit(design, sums.with_self)};
    add_estimates(design, kernel, request.alpha, result);
    const bool unbiased = request.contrast == Contrast::unbiased;
    const Quadratic quadratic = unbiased ? unbiased_quadratic(design, sums)
                                         : centred_quadratic(design, sums.for_labelings, sums.with_self);
    result.estimate.statistic = design.has_strata() ? statistic_within_strata(design, sums)
                                : unbiased          ? result.estimate.mmd2
                                                    : result.estimate.mmd2_biased;
    if (labelings > 0) result.draws = null_draws(context.comm, labels, kernel, sums, quadratic);
    results.push_back(kernels.size() == 1 ? std::move(result)
                                          : Measurement{result.estimate, std::move(result.draws)});
  }
  return results;
}

Index measure_bytes(const Context& context, const RowSource& rows, Index labelings, Index kernels) {
  return KernelSumsPass::bytes(context, Grid(rows.rows(), rows.columns()), labelings, kernels);
}

bool may_round(const Design& design, Index labelings) {
  return design.rows() >= 3000 && labelings > 0 && !design.has_subjects();
}

bool rounds_well(const Kernel& kernel, DistanceSample& sample) {
  if (!traits(kernel.kind).is_bounded()) return false;
  const auto value_at = [&](double share) { return kernel(std::pow(sample.quantile(share), 2)); };
  return value_at(0.01) - value_at(0.5) >= 0x1p-10;
}

}  // namespace mmdkit

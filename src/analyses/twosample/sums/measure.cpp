#include "analyses/twosample/sums/measure.hpp"

#include <cmath>
#include <map>

#include "kernel/kernel.hpp"

namespace mmdkit {
namespace {

/// Sums are spread only where each row is a unit.
std::vector<double> by_unit(const Design& design, std::span<const double> by_row) {
  std::vector<double> sums(design.has_subjects() ? design.units() : std::ssize(by_row));
  for (Index row = 0; row < std::ssize(by_row); ++row) sums[design.unit_of(row)] += by_row[row];
  return sums;
}

double statistic_within_strata(const Design& design, const KernelSums& sums) {
  const Quadratic quadratic =
      quadratic_of(Contrast::centred, design, sums.with_shares, sums.with_self, sums.held);
  const Range marked = design.marks_x() ? Range{0, design.m()} : Range{design.m(), design.rows()};
  const auto part = [&](std::span<const double> values) { return sums.held.total(values, marked); };
  return quadratic.form_factor * part(design.marks_x() ? sums.with_x : sums.with_y) +
         part(quadratic.per_row) + quadratic.constant;
}

WithinCells within_cells(const Design& design, const KernelSums& sums) {
  WithinCells cells{design.has_strata() ? statistic_within_strata(design, sums) : 0.0, sums.cell_terms};
  if (!sums.held.comm.any(!sums.own_cell.empty())) return cells;
  std::vector<UnitSums>& units =
      cells.units.emplace(design.has_subjects() ? design.units() : std::ssize(sums.own_cell));
  for (Index row = 0; row < std::ssize(sums.own_cell); ++row) {
    UnitSums& unit = units[design.unit_of(row)];
    unit.self += sums.with_self[row];
    unit.own_cell += sums.own_cell[row];
    unit.other_cell += sums.other_cell[row];
    unit.with_labels += design.marks_x() ? sums.with_x[row] - sums.with_shares[row]
                                         : sums.with_shares[row] - sums.with_y[row];
    if (design.has_pairs()) unit.partner += sums.with_partner[row];
  }
  if (!cells.terms) cells.terms = DesignCells(design).terms_of(units, sums.held);
  return cells;
}

std::optional<ShareError> share_error(const Design& design, const Measurement& found,
                                      const WithinCells& cells) {
  const std::optional<double> share = found.estimate.share;
  if (!share || (design.has_strata() && !cells.units)) return {};
  return jackknife_share(design, *share, found.held, [&](Index unit, Index at) -> UnitSums {
    if (design.has_strata()) return (*cells.units)[at];
    const double with_x = found.with_x[at];
    const double with_y = found.with_y[at];
    const bool in_x = unit < design.m_units();
    return {found.with_self[at], in_x ? with_x : with_y, in_x ? with_y : with_x,
            with_x - design.x_share(unit) * (with_x + with_y)};
  });
}

}  // namespace

Measurement measurement_of(const MeasureRequest& request, const Kernel& kernel, const KernelSums& sums,
                           bool only_kernel) {
  const Design& design = request.design;
  Measurement result{{},
                     {},
                     by_unit(design, sums.with_x),
                     by_unit(design, sums.with_y),
                     by_unit(design, sums.with_self),
                     {},
                     sums.held};
  add_estimate(request, kernel, only_kernel, result, within_cells(design, sums));
  return result;
}

NullDraws null_draws(const Kernel& kernel, const KernelSums& sums, const Quadratic& quadratic,
                     std::vector<double> marked_sums) {
  NullDraws draws{std::move(marked_sums)};
  draws.tolerance =
      tie_share * (std::abs(quadratic.form_factor * sums.forms[0]) + std::abs(draws.statistics[0]) +
                   std::abs(quadratic.constant) + cancelled_size(kernel, sums.with_self, sums.held));
  for (std::size_t b = 0; b < sums.forms.size(); ++b)
    draws.statistics[b] += quadratic.form_factor * sums.forms[b] + quadratic.constant;
  return draws;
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
    const KernelSums sums = pass.take(context.comm, std::ssize(results), request.spreads());
    Measurement result = measurement_of(request, kernel, sums, kernels.size() == 1);
    if (labelings > 0) {
      const Quadratic quadratic =
          quadratic_of(request.contrast, design, sums.for_labelings, sums.with_self, sums.held);
      result.draws = null_draws(kernel, sums, quadratic,
                                labels.marked_sums(context.comm, quadratic.per_row, sums.held.own.begin));
    }
    results.push_back(std::move(result));
  }
  return results;
}

std::vector<Measurement> by_geometry(std::span<const PassKernel> kernels, const MeasurePart& measure_part) {
  std::map<Geometry, std::vector<Index>> numbers;
  for (Index k = 0; k < std::ssize(kernels); ++k) numbers[kernels[k].kernel.geometry()].push_back(k);
  std::vector<Measurement> results(kernels.size());
  for (const auto& [geometry, chosen] : numbers) {
    std::vector<PassKernel> part;
    for (const Index k : chosen) part.push_back(kernels[k]);
    std::vector<Measurement> found = measure_part(part, chosen.front());
    for (std::size_t i = 0; i < chosen.size(); ++i) results[chosen[i]] = std::move(found[i]);
  }
  return results;
}

void add_estimate(const MeasureRequest& request, const Kernel& kernel, bool only_kernel, Measurement& result,
                  const WithinCells& cells) {
  const Design& design = request.design;
  estimate_difference(design, request.alpha, result);
  Estimate& estimate = result.estimate;
  estimate.kernel = kernel.describe();
  if (!std::isfinite(estimate.mmd2) || !std::isfinite(estimate.mmd2_biased))
    throw kernel_overflow_error(estimate.kernel.name);
  // Only rounding can take a squared length below zero.
  if (kernel.gives_distances()) estimate.mmd2_biased = std::max(0.0, estimate.mmd2_biased);
  estimate.statistic = request.contrast == Contrast::unbiased ? estimate.mmd2 : estimate.mmd2_biased;
  if (design.has_strata()) estimate.statistic = cells.statistic;
  if (DesignCells::are_needed(design)) estimate.difference = estimate.share = std::nullopt;
  if (cells.terms) DesignCells(design).set_effect_size(*cells.terms, result.with_self, estimate, result.held);
  if (request.bounds_share) result.share_error = share_error(design, result, cells);
  if (result.share_error && !traits(kernel.kind).is_bounded()) result.share_error->ceiling = 1.0;
  if (result.share_error) estimate.share_upper = result.share_error->upper(request.alpha);
  if (only_kernel) return;
  for (std::vector<double>* sums : {&result.with_x, &result.with_y, &result.with_self})
    *sums = std::vector<double>();
}

double cancelled_size(const Kernel& kernel, std::span<const double> with_self, const HeldUnits& held) {
  if (is_distance(kernel.geometry())) return 0.0;
  const Index count = held.comm.sum(std::ssize(with_self));
  return std::abs(held.total(with_self, {0, count})) / static_cast<double>(count);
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

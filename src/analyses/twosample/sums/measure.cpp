#include "analyses/twosample/sums/measure.hpp"
#include "inference/driver.hpp"

#include <cmath>
#include <map>

namespace mmdkit::twosample {
namespace {

/// Sums are distributed only where each row is a unit.
std::vector<double> by_unit(const Design& design, std::span<const double> by_row) {
  std::vector<double> sums(design.has_subjects() ? design.units() : std::ssize(by_row));
  for (Index row = 0; row < std::ssize(by_row); ++row) sums[design.unit_of(row)] += by_row[row];
  return sums;
}

double statistic_within_strata(const Design& design, const KernelSums& sums) {
  const Quadratic quadratic =
      quadratic_of(Contrast::centred, design, sums.with_fractions, sums.with_self, sums.held);
  const Range marked = design.marks_x() ? Range{0, design.m()} : Range{design.m(), design.rows()};
  const auto part = [&](std::span<const double> values) { return sums.held.total(values, marked); };
  return quadratic.form_factor * part(design.marks_x() ? sums.with_x : sums.with_y) +
         part(quadratic.per_row) + quadratic.constant;
}

WithinSubgroups within_subgroups(const Design& design, const KernelSums& sums) {
  WithinSubgroups subgroups{design.has_strata() ? statistic_within_strata(design, sums) : 0.0,
                            sums.subgroup_terms};
  if (!sums.held.comm.any(!sums.own_subgroup.empty())) return subgroups;
  std::vector<UnitSums>& units =
      subgroups.units.emplace(design.has_subjects() ? design.units() : std::ssize(sums.own_subgroup));
  for (Index row = 0; row < std::ssize(sums.own_subgroup); ++row) {
    UnitSums& unit = units[design.unit_of(row)];
    unit.self += sums.with_self[row];
    unit.own_subgroup += sums.own_subgroup[row];
    unit.other_subgroup += sums.other_subgroup[row];
    if (design.has_strata()) {
      unit.with_labels += design.marks_x() ? sums.with_x[row] - sums.with_fractions[row]
                                           : sums.with_fractions[row] - sums.with_y[row];
    }
    if (design.has_pairs()) unit.partner += sums.with_partner[row];
  }
  if (!subgroups.terms) subgroups.terms = Subgroups(design).terms_of(units, sums.held);
  return subgroups;
}

std::optional<ShareError> share_error(const Design& design, const Measurement& found,
                                      const WithinSubgroups& subgroups) {
  const std::optional<double> share = found.estimate.share;
  if (!share || (design.has_strata() && !subgroups.units)) return {};
  return jackknife_share(design, *share, found.held, [&](Index unit, Index at) -> UnitSums {
    if (design.has_strata()) return (*subgroups.units)[at];
    const double with_x = found.with_x[at];
    const double with_y = found.with_y[at];
    const bool in_x = unit < design.m_units();
    return {found.with_self[at], in_x ? with_x : with_y, in_x ? with_y : with_x,
            with_x - design.x_fraction(unit) * (with_x + with_y)};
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
  add_estimate(request, kernel, only_kernel, result, within_subgroups(design, sums));
  return result;
}

PermutedContrast::PermutedContrast(Contrast contrast, const Design& design, const Kernel& kernel,
                                   const KernelSums& sums)
    : Quadratic(quadratic_of(contrast, design, sums.for_labelings, sums.with_self, sums.held)),
      cancelled(cancelled_size(kernel, sums.with_self, sums.held)),
      first_row(sums.held.own.begin) {}

std::vector<Measurement> measure(const Context& context, TileSource& tiles, const MeasureRequest& request,
                                 std::span<const PassKernel> kernels) {
  const Design& design = request.design;
  std::vector<Measurement> results;
  std::vector<std::optional<PermutedContrast>> contrasts(kernels.size());

  const auto score = [&](const Context& team, Range numbers) {
    const auto ready = std::ranges::find(request.drawn, numbers, &LabelBlock::numbers);
    std::optional<LabelBlock> fresh;
    const LabelBlock& labels =
        ready != request.drawn.end() ? *ready : fresh.emplace(team, tiles.grid(), request.labelings, numbers);
    PassPlan plan = kernel_sums_plan(design, kernels, /*with_row_sums=*/numbers.begin == 0);
    plan.key = fmt::format("sums/{}", kernel_names[kernels.front().kernel.kind]);
    plan.cargo = labels.cargo();
    plan.cargo_bytes_per_tile = LabelBlock::bytes_per_tile(tiles.grid(), numbers.size());
    for (std::size_t k = 0; k < kernels.size() && !numbers.empty(); ++k)
      plan.kernels[k].sums.push_back({"forms", sum::LabelForms{numbers.size()}, kernels[k].rounded});
    PassResult pass = run_pass(team, tiles, plan);

    std::vector<NullDraws> all(kernels.size());
    for (Index k = 0; k < std::ssize(kernels); ++k) {
      if (numbers.begin == 0) {
        const KernelSums sums = take_kernel_sums(team.comm, design, pass, k, request.is_distributed());
        results.push_back(measurement_of(request, kernels[k].kernel, sums, kernels.size() == 1));
        if (numbers.empty()) continue;
        contrasts[k].emplace(request.contrast, design, kernels[k].kernel, sums);
      }
      const PermutedContrast& contrast = contrasts[k].value();
      // The pass met each pair of rows once, and a form has both orders.
      const std::vector<double> halves = pass.take("forms", k);
      std::vector<double>& statistics = all[k].statistics =
          labels.marked_sums(team.comm, contrast.per_row, contrast.first_row);
      all[k].tolerance = contrast.tolerance(2.0 * halves.front(), statistics.front());
      for (Index b = 0; b < numbers.size(); ++b) statistics[b] = contrast(2.0 * halves[b], statistics[b]);
      if (numbers.end == request.labelings.count) contrasts[k].reset();
    }
    return all;
  };
  std::vector<NullDraws> draws = draw_null(context, request.labelings, {score});
  for (std::size_t k = 0; k < kernels.size(); ++k) results[k].draws = std::move(draws[k]);
  return results;
}

std::vector<Measurement> by_geometry(std::span<const PassKernel> kernels, const MeasurePart& measure_part) {
  std::map<Geometry, std::vector<Index>> numbers;
  for (Index k = 0; k < std::ssize(kernels); ++k) numbers[kernels[k].kernel.geometry()].push_back(k);
  std::vector<Measurement> results(kernels.size());
  for (const auto& [geometry, chosen] : numbers) {
    std::vector<Measurement> found = measure_part(items_at(kernels, chosen), chosen.front());
    for (std::size_t i = 0; i < chosen.size(); ++i) results[chosen[i]] = std::move(found[i]);
  }
  return results;
}

void add_estimate(const MeasureRequest& request, const Kernel& kernel, bool only_kernel, Measurement& result,
                  const WithinSubgroups& subgroups) {
  const Design& design = request.design;
  estimate_difference(design, request.alpha, result);
  Estimate& estimate = result.estimate;
  estimate.kernel = kernel.describe();
  if (!std::isfinite(estimate.mmd2) || !std::isfinite(estimate.mmd2_biased))
    throw kernel_overflow_error(estimate.kernel.name);
  // Only rounding can take a squared length below zero.
  if (kernel.gives_distances()) estimate.mmd2_biased = std::max(0.0, estimate.mmd2_biased);
  estimate.statistic = request.contrast == Contrast::unbiased ? estimate.mmd2 : estimate.mmd2_biased;
  if (design.has_strata()) estimate.statistic = subgroups.statistic;
  if (Subgroups::are_needed(design)) estimate.difference = estimate.share = std::nullopt;
  if (subgroups.terms)
    Subgroups(design).set_effect_size(*subgroups.terms, result.with_self, estimate, result.held);
  if (request.bounds_share) result.share_error = share_error(design, result, subgroups);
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

}  // namespace mmdkit::twosample

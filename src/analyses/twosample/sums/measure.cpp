#include "analyses/twosample/sums/measure.hpp"

#include <cmath>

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
      quadratic_of(Contrast::centred, design, {sums.with_others, sums.with_self}, sums.held);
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
      unit.with_labels += design.marks_x() ? sums.with_x[row] - sums.with_others[row]
                                           : sums.with_others[row] - sums.with_y[row];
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

class RowDraws final : public KernelDraws {
 public:
  RowDraws(std::unique_ptr<TileSource> tiles, const MeasureRequest& request, KernelList list)
      : KernelDraws(std::move(tiles), request, std::move(list)), kernels_(list_.kernels) {
    // Beside the labelings, an exponential for each scale costs next to nothing.
    for (Index scale = 0; scale < list_.scales; ++scale) {
      kernels_.push_back(kernels_.back());
      kernels_.back().bandwidth *= 0.5;
    }
  }

  std::vector<NullDraws> score(const Context& context, Range numbers) override {
    const Index count = std::ssize(kernels_);
    const LabelBlock labels(context, tiles_->grid(), request_.labelings, numbers);
    PassPlan plan = kernel_sums_plan(request_.design, kernels_, /*with_row_sums=*/numbers.begin == 0);
    plan.key = fmt::format("sums/{}", kernel_names[kernels_.front().kind]);
    plan.cargo = labels.cargo();
    plan.cargo_bytes_per_tile = LabelBlock::bytes_per_tile(tiles_->grid(), numbers.size());
    for (Index k = list_.untested; k < count && !numbers.empty(); ++k)
      plan.kernels[k].sums.push_back({"forms", sum::LabelForms{numbers.size()}});
    PassResult pass = run_pass(context, *tiles_, plan);
    for (Index k = 0; k < count && numbers.begin == 0; ++k) take_sums(context, pass, k);

    std::vector<NullDraws> all(count - list_.untested);
    for (std::size_t i = 0; i < contrasts_.size(); ++i) {
      const PermutedContrast& contrast = contrasts_[i];
      // The pass met each pair of rows once, and a form has both orders.
      const std::vector<double> halves = pass.take("forms", list_.untested + static_cast<Index>(i));
      std::vector<double>& statistics = all[i].statistics =
          labels.marked_sums(context.comm, contrast.per_row, contrast.first_row);
      all[i].tolerance = contrast.tolerance(2.0 * halves.front(), statistics.front());
      for (Index b = 0; b < numbers.size(); ++b) statistics[b] = contrast(2.0 * halves[b], statistics[b]);
    }
    return all;
  }

 private:
  void take_sums(const Context& context, PassResult& pass, Index k) {
    const Design& design = request_.design;
    const Index estimated = std::ssize(list_.kernels);
    KernelSums sums = take_kernel_sums(context.comm, design, pass, k, request_.is_distributed());
    if (k < estimated) found.push_back(measurement_of(request_, kernels_[k], sums, estimated == 1));
    if (k < list_.untested || request_.labelings.count == 0) return;
    contrasts_.emplace_back(request_.contrast, design, kernels_[k], sums);
    if (k + 1 == estimated) in_stratum = std::move(sums.in_stratum);
  }

  /// The list's kernels, and then its scales.
  std::vector<Kernel> kernels_;
  std::vector<PermutedContrast> contrasts_;
};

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
    : Quadratic(
          quadratic_of(contrast, design, {sums.with_others, sums.with_self, sums.in_stratum}, sums.held)),
      cancelled(cancelled_size(kernel, sums.with_self, sums.held)),
      first_row(sums.held.own.begin) {}

std::vector<Measurement> KernelDraws::measure(const Context& context) {
  std::vector<NullDraws> draws =
      draw_null(context, request_.labelings, {std::bind_front(&KernelDraws::score, this)});
  for (std::size_t i = 0; i < draws.size(); ++i) found[list_.untested + i].draws = std::move(draws[i]);
  return std::move(found);
}

std::unique_ptr<KernelDraws> row_draws(std::unique_ptr<TileSource> tiles, const MeasureRequest& request,
                                       KernelList list) {
  return std::make_unique<RowDraws>(std::move(tiles), request, std::move(list));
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

}  // namespace mmdkit::twosample

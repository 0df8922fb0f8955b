#include <functional>

#include "commands/common/margin_wording.hpp"
#include "commands/sweep/output.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit::html {
namespace {

/// The points of one kernel, from narrow to wide.
using Curve = std::vector<const SweepPoint*>;
using Height = std::function<double(const SweepPoint&)>;

std::vector<Curve> curves_of(const SweepResult& result) {
  std::vector<Curve> curves;
  for (const SweepPoint& point : result.sweep) {
    if (curves.empty() || curves.back().front()->kernel.name != point.kernel.name) curves.emplace_back();
    curves.back().push_back(&point);
  }
  for (Curve& curve : curves) {
    std::sort(curve.begin(), curve.end(),
              [](auto* a, auto* b) { return a->kernel.bandwidth < b->kernel.bandwidth; });
  }
  return curves;
}

/// For each kernel with a bandwidth, a curve of `height` over a faint one of `context`.
Plot against_bandwidth(const SweepResult& result, const Height& height, const Height& context,
                       const char* context_name) {
  Plot plot{.x = {"Bandwidth σ", AxisKind::log}};
  std::vector<Series> faint_curves;
  for (const Curve& curve : curves_of(result)) {
    if (!curve.front()->kernel.bandwidth) continue;
    const Ink ink = nth_ink(std::ssize(faint_curves));
    Series& main = plot.series.emplace_back(Series{curve.front()->kernel.name, Shape::joined_dots, ink});
    Series& faint =
        faint_curves.emplace_back(Series{faint_curves.empty() ? context_name : "", Shape::faint_line, ink});
    for (const SweepPoint* point : curve) {
      const double bandwidth = point->kernel.bandwidth.value_or(not_a_number);
      main.points.push_back(
          {.x = bandwidth, .y = height(*point), .hollow = result.p_value && !point->reject});
      faint.points.push_back({bandwidth, context(*point)});
    }
  }
  if (result.p_value) plot.series.insert(plot.series.end(), faint_curves.begin(), faint_curves.end());
  return plot;
}

Figure statistic_figure(const Cohort& cohort, const SweepResult& result) {
  const auto chance = [&](const SweepPoint& point) {
    if (point.null_statistics.empty()) return not_a_number;
    // The relabelings share the statistic's bias.
    const double bias = point.statistic - point.difference.value_or(not_a_number);
    return order_statistic(point.null_statistics, 1.0 - result.alpha) - bias;
  };
  Plot plot = against_bandwidth(
      result, [](const SweepPoint& point) { return point.difference.value_or(not_a_number); }, chance,
      "chance");
  plot.y = {difference_name(cohort), AxisKind::linear, {0.0}};
  std::string caption = "A narrow bandwidth sees fine structure, and a wide one mostly the means.";
  if (result.p_value) {
    caption += fmt::format(
        " Chance alone stays below the dotted line in {} of relabelings. Filled points are significant.",
        percent_text(1.0 - result.alpha));
  }
  return {"differences", "The difference at each bandwidth", {draw(plot)}, caption};
}

Figure p_value_figure(const SweepResult& result) {
  Plot plot = against_bandwidth(
      result, [](const SweepPoint& point) { return point.p_adjusted.value_or(not_a_number); },
      [](const SweepPoint& point) { return point.p_value.value_or(not_a_number); }, "not adjusted");
  plot.y = {"Adjusted p-value", AxisKind::log, {1.0}};
  plot.y_rules.push_back({fmt::format("level {}", result.alpha), result.alpha});
  return {"p_values",
          "The evidence at each bandwidth",
          {draw(plot)},
          fmt::format("Adjusted p-values allow for having tried all the kernels, and the smallest is the "
                      "overall p-value. None can go below {}.",
                      number_text(result.smallest_p_value))};
}

Listing sweep_listing(const Cohort& cohort, const SweepResult& result) {
  Listing listing{
      "The kernels tried",
      "sweep.tsv",
      std::ssize(result.sweep),
      1,
      {"Kernel", "Bandwidth", "Share", "At most", difference_name(cohort), "p", "p adjusted", ""}};
  for (const SweepPoint& point : result.sweep) {
    if (listing.full()) break;
    listing.rows.push_back({point.kernel.name, number_text(point.kernel.bandwidth), share_text(point.share),
                            share_text(point.share_upper), number_text(point.difference),
                            number_text(point.p_value), number_text(point.p_adjusted),
                            point.reject ? "significant" : ""});
  }
  return listing;
}

std::string kernels_sentence(const SweepOptions& options, const SweepResult& result) {
  std::vector<std::string> kernels;
  std::string widths;
  const auto is_radial = [](KernelKind kind) { return traits(kind).geometry == Geometry::squared_distance; };
  for (const Curve& curve : curves_of(result)) {
    kernels.push_back("the " + kernel_phrase(curve.front()->kernel));
    if (!curve.front()->kernel.bandwidth) continue;
    widths = fmt::format(", at {} σ from {} to {}", count_of(std::ssize(curve), "bandwidth"),
                         number_text(curve.front()->kernel.bandwidth),
                         number_text(curve.back()->kernel.bandwidth));
    if (options.bandwidths.empty() && curve.size() > 1) {
      widths +=
          ", spaced geometrically from half the 1% quantile to twice the 95% quantile of the pooled "
          "distances";
    }
  }
  return fmt::format("We used {}{}{}.", prose_list(kernels),
                     std::ranges::any_of(options.kernels, is_radial) ? distance_clause(options.distance) : "",
                     widths);
}

}  // namespace

Page sweep_page(const Cohort& cohort, const SweepOptions& options, const SweepResult& result) {
  Page page{two_groups_subject(cohort), difference_finding(cohort, result, {}, ""), verdict_remarks(result),
            size_numbers(cohort, result)};
  if (result.equivalence) {
    page.finding += ' ' + margin_sentence(result.equivalence, result, options, /*swept=*/true);
    if (result.equivalence->is_under()) page.remarks.clear();
  }
  if (result.p_value)
    page.remarks.push_back(fmt::format("The p-value allows for the search over {}.",
                                       count_of(std::ssize(result.sweep), "kernel")));
  page.numbers.insert(page.numbers.begin(), p_value_number(result));
  if (result.best && result.reject.value_or(false)) {
    const SweepPoint& best = result.sweep[*result.best];
    const std::string width = best.kernel.bandwidth ? ", σ = " + number_text(best.kernel.bandwidth) : "";
    page.numbers.insert(page.numbers.begin(), {share_number(cohort, best.share),
                                               {difference_name(cohort) + " at the strongest evidence",
                                                number_text(best.difference), best.kernel.name + width}});
  }
  if (std::ranges::any_of(result.sweep,
                          [](const SweepPoint& point) { return point.kernel.bandwidth.has_value(); })) {
    page.figures.push_back(statistic_figure(cohort, result));
    if (result.p_value) page.figures.push_back(p_value_figure(result));
  }
  page.listings = {sweep_listing(cohort, result)};
  page.methods = {
      comparison_clause(cohort, result) +
          " by the squared maximum mean discrepancy (MMD²; Gretton et al., 2012) under several kernels.",
      kernels_sentence(options, result),
      size_sentence(cohort),
      design_sentences(cohort, options),
      permutation_sentence(result),
      margin_method(options.margin, options.alpha)};
  if (result.p_value) {
    page.methods.emplace_back(
        "All kernels shared the labelings. To allow for the search, the overall p-value is the share of "
        "labelings whose best kernel gave evidence at least as strong as the best one did for the observed "
        "labels.");
  }
  page.references = {mmd_reference};
  return page;
}

}  // namespace mmdkit::html

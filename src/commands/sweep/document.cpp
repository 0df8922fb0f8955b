#include "commands/sweep/document.hpp"

#include "commands/common/figures.hpp"
#include "commands/common/margin.hpp"

namespace mmdkit::twosample {
namespace {

using namespace html;

/// A curve is the points of one kernel, from narrow to wide.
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

/// Each kernel with a bandwidth gets a curve of `height` over a faint one of `context`.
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
    // The relabelings have the statistic's bias too.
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

bool is_too_narrow(const SweepPoint& point) { return point.equivalence && point.equivalence->too_narrow; }

DataTable sweep_table(const Cohort& cohort, const SweepResult& result) {
  using Row = SweepPoint;
  TableOf<Row> table("sweep", result.sweep);
  table.add("kernel", "kernel", Kind::name, [](const Row& point) { return point.kernel.name; });
  table.add("bandwidth", "bandwidth", Kind::amount, [](const Row& point) { return point.kernel.bandwidth; });
  table.add("mmd2", &Row::mmd2);
  table.add("mmd2_biased", &Row::mmd2_biased);
  table.add("variance", &Row::variance);
  table.add("statistic", &Row::statistic);
  table.add("p_value", "p", Kind::p_value, &Row::p_value);
  table.add("p_adjusted", "p adjusted", Kind::p_value, &Row::p_adjusted);
  table.add("formula", [](const Row& point) { return point.kernel.formula; });
  table.add("difference", difference_name(cohort), Kind::number, &Row::difference);
  table.add("share", "share", Kind::share, &Row::share);
  table.add("share_upper", "at most", Kind::share, &Row::share_upper);
  if (result.equivalence)
    table.add("equivalent",
              [](const Row& point) { return point.equivalence && point.equivalence->is_under(); });
  table.add("", "significant", Kind::mark, &Row::reject).not_in = NotIn::summary;
  table.add("", "too narrow for the margin", result.equivalence ? Kind::mark : Kind::hidden, is_too_narrow);
  const Row* best = result.best ? &result.sweep[*result.best] : nullptr;
  table.add("", "<- strongest evidence", Kind::mark,
            [best](const Row& point) { return &point == best && point.reject; });
  return table;
}

void add_kernels(Document& document, const SweepOptions& options, const SweepResult& result) {
  for (const Curve& curve : curves_of(result)) {
    const KernelUsed& kernel = curve.front()->kernel;
    add_kernel_setting(document, {kernel.name, {}, kernel.formula, kernel.distance}, /*is_median=*/false);
    const std::string widths =
        fmt::format(", at {} σ from {} to {}", count_of(std::ssize(curve), "bandwidth"),
                    number_text(kernel.bandwidth), number_text(curve.back()->kernel.bandwidth));
    document.methods.add("We used the {}{}.", kernel_phrase(kernel), kernel.bandwidth ? widths : "");
  }
  if (options.bandwidths.empty() && result.sweep.size() > options.kernels.size())
    document.methods.add(
        "The bandwidths were spaced geometrically from half the 1% quantile to twice the 95% quantile of the "
        "pooled distances.");
}

}  // namespace

Document sweep_document(const Cohort& cohort, const SweepOptions& options, const SweepResult& result) {
  Document document;
  add_samples(document, cohort, result);
  document.methods.add("{} by {} under several kernels.", comparison_clause(cohort, result), mmd_phrase);
  add_kernels(document, options, result);
  document.methods.push_back(share_method(cohort));
  add_design(document, cohort, options);

  const DataTable table = sweep_table(cohort, result);
  document.write_and_list(table);
  document.listings.push_back({"The kernels tried", table, table.rows(), share_caption});
  document.fields.set("best", result.best);
  if (result.best && result.reject.value_or(false)) {
    const SweepPoint& best = result.sweep[*result.best];
    const std::string width = best.kernel.bandwidth ? ", σ = " + number_text(best.kernel.bandwidth) : "";
    if (best.share) {
      document.numbers.push_back(share_number(cohort, *best.share, {}, result.alpha));
      document.numbers.back().detail += ", at the strongest evidence";
    }
    document.numbers.push_back(
        {difference_name(cohort), number_text(best.difference), best.kernel.name + width, NotIn::summary});
  }
  if (result.p_value)
    document.notes.add("The p-value allows for the search over {}.", count_of(table.rows(), "kernel"));
  add_verdict(document, cohort, result, {}, result.equivalence);
  if (result.p_value) {
    document.methods.add(
        "All kernels had the same labelings. To allow for the search, the overall p-value is the fraction of "
        "labelings whose best kernel gave evidence at least as strong as the best one did for the observed "
        "labels.");
  }
  add_bins(document, options, result.bins);
  document.fields.set("separability", result.separability);
  add_margin(document, result.equivalence, result, options, /*swept=*/true);
  if (const Index narrow = std::ranges::count_if(result.sweep, is_too_narrow);
      narrow > 0 && narrow < table.rows()) {
    document.notes.add(
        "The verdict on the margin says nothing of fine structure: at {}, even groups with nothing in common "
        "would be under it.",
        count_of(narrow, "narrow bandwidth"));
  }
  document.fields.set("approximate", is_approximate(options));

  add_stacked(document, "null", result.sweep, &SweepPoint::null_statistics);
  document.references.insert(document.references.begin(), mmd_reference);
  document.draw_figures = [&]() -> std::vector<Figure> {
    const auto has_bandwidth = [](const SweepPoint& point) { return point.kernel.bandwidth.has_value(); };
    if (std::ranges::none_of(result.sweep, has_bandwidth)) return {};
    if (!result.p_value) return {statistic_figure(cohort, result)};
    return {statistic_figure(cohort, result), p_value_figure(result)};
  };
  return document;
}

}  // namespace mmdkit::twosample

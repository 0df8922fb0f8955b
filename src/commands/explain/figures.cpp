#include <cmath>

#include "commands/common/figures.hpp"
#include "commands/common/views.hpp"
#include "commands/explain/document.hpp"

namespace mmdkit::explain {
namespace {

using namespace html;

constexpr Index most_panels = 12;
constexpr Index labelled_features = 12;
/// A plot of the features has the leading ones, and an even sample of the others.
constexpr Index leaders_drawn = 400;
constexpr Index others_drawn = 600;

Plot witness_histograms(const ExplainRun& run, Index part) {
  const Cohort& cohort = run.cohort;
  std::array<std::vector<double>, 2> values;
  Extent extent;
  for (Index row = 0; row < cohort.rows(); ++row) {
    const double value = run.result.witness[row].value;
    if (run.part_of(row) != part || std::isnan(value)) continue;
    values[cohort.groups.codes[row]].push_back(value);
    extent.include(value);
  }
  Plot plot{.x = {"Witness"}, .y = {"% of the group", AxisKind::linear, {0.0}}, .x_rules = {{"", 0.0}}};
  const Index bins = bins_for(std::min(std::ssize(values[0]), std::ssize(values[1])));
  for (const Index level : {0, 1}) {
    const auto count = static_cast<double>(values[level].size());
    plot.series.push_back(
        {group_label(cohort, level), Shape::histogram, nth_ink(level),
         count > 0 ? histogram(values[level], extent, bins, 100.0 / count) : std::vector<Point>()});
  }
  return plot;
}

Figure witness_curve(const Cohort& cohort, const std::vector<Point>& points) {
  Series curve{"witness", Shape::line, Ink::blue, points};
  std::erase_if(curve.points, [](const Point& point) { return std::isnan(point.y); });
  std::ranges::sort(curve.points, {}, &Point::x);
  const std::string name = cohort.features.empty() ? "Value" : cohort.feature_name(0);
  return {
      "witness_curve",
      "Where the groups differ",
      {draw({.x = {name}, .y = {"Witness"}, .series = {curve}, .y_rules = {{"", 0.0}}})},
      fmt::format("The witness at {}, joined by straight lines.", count_of(std::ssize(points), "sample"))};
}

Figure p_value_histogram(const FeatureTests& tests) {
  std::vector<double> p_values;
  // A p-value on the edge of two bins, such as 0.05, belongs to the lower one.
  for (const FeatureEffect& effect : tests.effects) p_values.push_back(effect.p_value - 1e-12);
  return {"p_values",
          "How many features differ",
          {p_value_chart(p_values, "Features")},
          "The p-values before adjustment. Features that differ pile up on the left."};
}

/// A row for each of a few features, whose changes may be in different units.
Plot feature_rows(const ExplainRun& run, const FeatureTests& tests) {
  Plot plot{.x = {difference_name(run.cohort) + " of the feature alone", AxisKind::linear, {0.0}}};
  for (const Index level : {0, 1})
    plot.series.push_back({"mean higher in " + group_label(run.cohort, level), Shape::dots, nth_ink(level)});
  for (const FeatureEffect& effect : first_of(tests.effects, features_in_page)) {
    plot.series[effect.mean_difference >= 0.0 ? 0 : 1].points.push_back(
        {.x = effect.difference, .y = plot.add_row(run.label(effect.feature)), .hollow = !effect.reject});
  }
  return plot;
}

/// The evidence is z, since the strongest features all have the smallest p-value that their draws allow.
Plot size_against_evidence(const ExplainRun& run, const FeatureTests& tests) {
  const Cohort& cohort = run.cohort;
  Plot plot{.x = {fmt::format("Mean in {} less that in {}", group_label(cohort, 0), group_label(cohort, 1))},
            .y = {"z", AxisKind::linear, {0.0}},
            .series = {{"not significant", Shape::dots, Ink::grey}},
            .x_rules = {{"", 0.0}}};
  for (const Index level : {0, 1})
    plot.series.push_back({"mean higher in " + group_label(cohort, level), Shape::dots, nth_ink(level)});
  const Index count = std::ssize(tests.effects);
  const Index step = std::max<Index>(1, divide_up(count - leaders_drawn, others_drawn));
  for (Index rank = 0; rank < count; rank += rank < leaders_drawn ? 1 : step) {
    const FeatureEffect& effect = tests.effects[rank];
    plot.series[!effect.reject                  ? 0
                : effect.mean_difference >= 0.0 ? 1
                                                : 2]
        .points.push_back({.x = effect.mean_difference,
                           .y = effect.z,
                           .hollow = !effect.reject,
                           .tooltip = run.label(effect.feature),
                           .is_labelled = rank < labelled_features});
  }
  return plot;
}

/// One plot, or with parts a small one for each of the first, under one legend.
Figure figure_of_parts(const ExplainRun& run, Figure figure, const std::function<Plot(Index)>& plot_of) {
  const std::vector<Index> parts = run.ranked_parts();
  for (const Index part : first_of(parts, most_panels)) {
    Plot plot = plot_of(part);
    if (run.has_parts()) {
      if (figure.charts.empty()) figure.charts.push_back(draw_legend(plot.series));
      plot.heading = {run.cohort.parts.levels[part]};
    } else if (figure.wide) {
      plot.width = full_width;
      plot.height = 380.0;
    }
    figure.charts.push_back(draw(plot));
  }
  figure.wide = figure.wide || run.has_parts();
  if (std::ssize(parts) > most_panels)
    figure.caption += fmt::format(" The first {} levels are shown.", most_panels);
  return figure;
}

Figure features_figure(const ExplainRun& run, const FeatureTests& first) {
  const Index count = std::ssize(first.effects);
  const bool are_many = count > features_in_page && run.options.permutations > 0;
  std::string caption = fmt::format(
      "Filled points are significant at a {}. A feature can also differ in spread or shape alone.",
      run.error_rate());
  if (run.options.permutations == 0 || (first.are_untestable && !run.has_parts()))
    caption = "The features are ranked, and not tested.";
  if (are_many) caption += " z is how many standard deviations a feature’s MMD² lies above its relabelings.";
  if (are_many && count > leaders_drawn + others_drawn)
    caption += fmt::format(" The first {} are drawn, and an even sample of the others.", leaders_drawn);
  return figure_of_parts(run,
                         {"features",
                          are_many ? "The features: size against evidence" : "The features that differ most",
                          {},
                          caption,
                          are_many},
                         [&](Index part) {
                           return (are_many ? size_against_evidence : feature_rows)(
                               run, run.result.parts[part].features);
                         });
}

}  // namespace

std::vector<Figure> explain_figures(const ExplainRun& run) {
  const Explanation& first = run.result.parts[run.ranked_parts().front()];
  const Index features = std::ssize(first.features.effects);
  std::vector<Figure> figures;
  if (features > 1) figures.push_back(features_figure(run, first.features));
  figures.push_back(
      figure_of_parts(run,
                      {"witness",
                       "Which samples make the difference",
                       {},
                       run.witness_meaning() +
                           " No sample counts towards its own value, so groups that do not differ overlap."},
                      std::bind_front(witness_histograms, std::cref(run))));
  if (run.has_parts()) return figures;
  if (features > 2 * features_in_page && first.overall.p_value)
    figures.push_back(p_value_histogram(first.features));
  if (features == 1) figures.push_back(witness_curve(run.cohort, run.curve));
  std::ranges::move(views_figures(run.cohort, first.overall), std::back_inserter(figures));
  return figures;
}

}  // namespace mmdkit::explain

#include <cmath>
#include <numbers>

#include "commands/common/figures.hpp"
#include "commands/screen/document.hpp"
#include "render/chart/heat_map.hpp"

namespace mmdkit::screen {
namespace {

using namespace html;

constexpr Index most_ranked_hits = 25;
constexpr Index most_tooltips = 1000;
constexpr Index labelled_tests = 6;

/// What the tests are ranked by, and whether one passes by that measure.
struct Evidence {
  std::string title;
  std::optional<double> ScreenTest::*z;
  std::function<bool(const ScreenTest&)> passes;
};

Evidence evidence_of(const ScreenRun& run) {
  if (run.result.is_ranked_competitively)
    return {"z among random sets", &ScreenTest::z_competitive, &ScreenTest::stands_out};
  if (run.options.permutations > 0) return {"z", &ScreenTest::z, &ScreenTest::differs};
  return {difference_name(run.cohort), &ScreenTest::difference, &ScreenTest::differs};
}

Figure evidence_figure(const ScreenRun& run) {
  const Evidence evidence = evidence_of(run);
  const bool competes = run.result.is_ranked_competitively;
  Series hits{competes ? "above random sets" : "discovery", Shape::dots, Ink::red};
  Series others{competes ? "other sets" : "no difference detected", Shape::dots, Ink::grey};
  Series decoys{"decoy", Shape::dots, Ink::blue};
  for (const ScreenTest& test : run.tested()) {
    const bool passes = evidence.passes(test);
    const Index rank = &test - run.result.tests.data();
    (passes ? hits : others)
        .points.push_back({.x = test.difference.value_or(not_a_number),
                           .y = (test.*evidence.z).value_or(not_a_number),
                           .hollow = !passes,
                           .tooltip = rank < most_tooltips ? run.title(test) : "",
                           .is_labelled = passes && rank < labelled_tests});
  }
  if (run.result.decoys) {
    for (const ScreenTest& test : run.result.decoys->tests)
      decoys.points.push_back({test.difference.value_or(not_a_number), test.z.value_or(not_a_number)});
  }
  Plot plot{.x = {difference_name(run.cohort), AxisKind::linear, {0.0}},
            .y = {evidence.title, AxisKind::linear, {0.0}}};
  std::string caption = competes ? "Each point is a set. z is how many of the random sets’ standard "
                                   "deviations it lies above those of its size."
                                 : "Each point is a test. The same difference gives more evidence with more "
                                   "samples, so a point far to "
                                   "the right but low down is a small group’s noisy estimate.";
  if (std::ssize(hits.points) > most_points || std::ssize(others.points) > most_points)
    caption += fmt::format(" At most {} of each kind are drawn.", with_commas(most_points));
  for (Series* series : {&others, &decoys, &hits}) {
    if (!series->points.empty()) plot.series.push_back(std::move(*series));
  }
  return {"evidence", "Size against evidence", {draw(plot)}, caption};
}

Figure ranking_figure(const ScreenRun& run) {
  const Evidence evidence = evidence_of(run);
  const bool competes = run.result.is_ranked_competitively;
  Plot plot{.x = {evidence.title, AxisKind::linear, {0.0}}, .width = full_width};
  plot.series.resize(run.has_sets() ? direction_names.words.size() : 1, {"", Shape::dots, Ink::red});
  for (Index k = 0; run.has_sets() && k < std::ssize(plot.series); ++k)
    plot.series[k] = {std::string(direction_names.words[k]), Shape::dots, nth_ink(k)};
  const std::vector<Index> ranked = run.ranked();
  for (const Index i : first_of(ranked, most_ranked_hits)) {
    const ScreenTest& test = run.result.tests[i];
    const double row =
        plot.add_row(fmt::format("{} ({})", run.title(test), with_commas(run.has_sets() ? test.d : test.m)));
    plot.series[run.has_sets() ? static_cast<Index>(test.direction) : 0].points.push_back(
        {.x = (test.*evidence.z).value_or(not_a_number), .y = row, .hollow = !evidence.passes(test)});
  }
  return {"ranking",
          "The strongest tests",
          {draw(plot)},
          fmt::format("Filled points {}. In brackets, the {}.",
                      competes ? "stand out from random sets of their size" : "are discoveries",
                      run.has_sets() ? "set’s features" : "group’s samples"),
          true};
}

Figure resemblance_figure(const ScreenRun& run, const Resemblance& resemblance) {
  const Index size = std::ssize(resemblance.tests);
  Matrix distances(resemblance.values.view());
  for (double& value : distances.values()) value = 1.0 - value;
  const Dendrogram tree = cluster(distances.view());
  HeatMap map{
      .values = {run.has_sets() ? "fraction of features in common" : "cosine", AxisKind::linear, {0.0, 1.0}},
      .tree = tree};
  for (const Index hit : tree.order) {
    const ScreenTest& test = run.result.tests[resemblance.tests[hit]];
    map.row_names.push_back(run.has_sets() ? run.set_name(test) : run.title(test));
  }
  map.column_names = map.row_names;
  map.entry = [&](Index i, Index j) { return HeatEntry{resemblance.values(tree.order[i], tree.order[j])}; };
  return {
      "resemblance",
      fmt::format("How the {} strongest discoveries resemble each other", size),
      {draw(map)},
      run.has_sets()
          ? "Darker sets have more features in common, and so may be one finding under several names."
          : "Darker pairs depart from their controls in more nearly the same way: this is the cosine between "
            "their changes in the features’ means and spreads. Opposite changes are as pale as unrelated "
            "ones.",
      true};
}

/// Large p-values come in steps as wide as a bin, so each is put somewhere in its step, evenly over the
/// tests.
std::vector<double> smoothed_p_values(std::span<const ScreenTest> tests) {
  std::vector<double> p_values;
  for (const ScreenTest& test : tests) {
    if (!test.p_value) continue;
    const double p = *test.p_value;
    const double step =
        test.exact ? test.smallest_p_value.value_or(p) : p * p / (enough_reached_among_many + p);
    p_values.push_back(p -
                       step * std::fmod(std::numbers::phi * static_cast<double>(p_values.size() + 1), 1.0));
  }
  return p_values;
}

}  // namespace

std::vector<Figure> screen_figures(const ScreenRun& run) {
  std::vector<Figure> figures;
  if (run.options.permutations > 0) {
    figures = {evidence_figure(run),
               {"p_values",
                "The p-values",
                {p_value_chart(smoothed_p_values(run.tested()), "Tests")},
                "True differences pile up on the left, and the rest should lie flat. A slope across the "
                "whole range points to batches or replicates that the design leaves out."}};
  }
  figures.push_back(ranking_figure(run));
  if (const auto& decoys = run.result.decoys; decoys && decoys->tested > 0) {
    figures.push_back(
        {"decoys",
         "The decoys’ p-values",
         {p_value_chart(smoothed_p_values(decoys->tests), "Decoys")},
         "Each decoy is a part of the control, tested against the rest of it. These should lie flat."});
  }
  if (!run.resemblance.tests.empty()) figures.push_back(resemblance_figure(run, run.resemblance));
  return figures;
}

}  // namespace mmdkit::screen

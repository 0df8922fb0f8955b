#include <cmath>
#include <numbers>

#include "commands/screen/output.hpp"
#include "inference/sequential.hpp"
#include "render/chart/heat_map.hpp"

namespace mmdkit::html {
namespace {

constexpr Index most_ranked_hits = 25;
constexpr Index most_tooltips = 100;
constexpr Index p_value_bins = 20;

constexpr const char* sequential_reference =
    "Besag, J. and Clifford, P. (1991). Sequential Monte Carlo p-values. Biometrika 78, 301–304.";

Figure evidence_figure(const ScreenView& view) {
  Series hits{"discovery", Shape::dots, Ink::red};
  Series others{"no difference detected", Shape::dots, Ink::grey};
  Series decoys{"decoy", Shape::dots, Ink::blue};
  for (const ScreenTest& test : view.tested()) {
    Series& series = test.reject ? hits : others;
    const bool is_named = std::ssize(series.points) < most_tooltips;
    series.points.push_back({.x = test.difference,
                             .y = test.z,
                             .hollow = !test.reject,
                             .tooltip = is_named ? view.title(test) : ""});
  }
  if (view.result.decoys) {
    for (const ScreenTest& test : view.result.decoys->tests)
      decoys.points.push_back({test.difference, test.z});
  }
  Plot plot{.x = {difference_name(view.cohort), AxisKind::linear, {0.0}},
            .y = {"z", AxisKind::linear, {0.0}}};
  std::string caption =
      "Each point is a test. The same difference gives more evidence with more samples, so a point far to "
      "the "
      "right but low down is a small group’s noisy estimate.";
  if (std::ssize(hits.points) > most_points || std::ssize(others.points) > most_points)
    caption += fmt::format(" At most {} of each kind are drawn.", with_commas(most_points));
  for (Series* series : {&others, &decoys, &hits}) {
    if (!series->points.empty()) plot.series.push_back(std::move(*series));
  }
  return {"evidence", "Size against evidence", {draw(plot)}, caption};
}

Figure ranking_figure(const ScreenView& view) {
  const bool is_tested = view.options.permutations > 0;
  Plot plot{.x = {is_tested ? "z" : difference_name(view.cohort), AxisKind::linear, {0.0}},
            .y = {"", AxisKind::names},
            .width = full_width};
  Series dots;
  for (const ScreenTest* test : view.leading(most_ranked_hits)) {
    dots.points.push_back({.x = is_tested ? test->z : test->difference,
                           .y = static_cast<double>(plot.y.names.size()),
                           .hollow = !test->reject});
    plot.y.names.push_back(
        fmt::format("{} ({})", view.title(*test), with_commas(view.has_sets() ? test->d : test->m)));
  }
  plot.series = {dots};
  return {"ranking",
          "The strongest tests",
          {draw(plot)},
          fmt::format("Filled points are discoveries. In brackets, the {}.",
                      view.has_sets() ? "set’s features" : "group’s samples"),
          true};
}

Chart p_value_chart(std::span<const ScreenTest> tests, const std::string& counted) {
  std::vector<double> p_values;
  for (const ScreenTest& test : tests) {
    if (std::isnan(test.p_value)) continue;
    // Large p-values come in steps as wide as a bin. Each is put somewhere in its step, evenly over the
    // tests.
    const double p = test.p_value;
    const double step = test.exact ? test.smallest_p_value : p * p / (SequentialTally::enough_reached + p);
    p_values.push_back(p -
                       step * std::fmod(std::numbers::phi * static_cast<double>(p_values.size() + 1), 1.0));
  }
  const double even = static_cast<double>(p_values.size()) / p_value_bins;
  return draw(
      Plot{.x = {"p-value", AxisKind::linear, {0.0, 1.0}},
           .y = {counted, AxisKind::counts, {0.0}},
           .series = {{"", Shape::histogram, Ink::blue, histogram(p_values, {0.0, 1.0}, p_value_bins)}},
           .y_rules = {{"if nothing differs", even}}});
}

Figure resemblance_figure(const ScreenView& view, const Resemblance& resemblance) {
  const Index size = std::ssize(resemblance.tests);
  Matrix distances(resemblance.values.view());
  for (double& value : distances.values()) value = 1.0 - value;
  const Dendrogram tree = cluster(distances.view());
  HeatMap map{.values = {view.has_sets() ? "share of features in common" : "correlation",
                         AxisKind::linear,
                         {0.0, 1.0}},
              .tree = tree};
  for (const Index hit : tree.order) {
    const ScreenTest& test = view.result.tests[resemblance.tests[hit]];
    map.row_names.push_back(view.has_sets() ? view.names(test).front() : view.title(test));
  }
  map.column_names = map.row_names;
  map.cell = [&](Index i, Index j) { return HeatCell{resemblance.values(tree.order[i], tree.order[j])}; };
  return {
      "resemblance",
      fmt::format("How the {} strongest discoveries resemble each other", size),
      {draw(map)},
      view.has_sets()
          ? "Darker sets have more features in common, and so may be one finding under several names."
          : "Darker pairs depart from their controls in more nearly the same way: this is the correlation of "
            "their witness functions. Opposite changes are as pale as unrelated ones.",
      true};
}

std::vector<std::string> screen_methods(const ScreenView& view) {
  const ScreenOptions& options = view.options;
  const Cohort& cohort = view.cohort;
  const bool own_medians = traits(options.kernel.kind).has_bandwidth() && !view.result.kernel.bandwidth;
  std::vector<std::string> sentences{
      fmt::format(
          "We tested {} ({}, {}) by the squared maximum mean discrepancy (MMD²; Gretton et al., 2012).",
          view.subject(), count_of(cohort.rows(), "sample"), count_of(cohort.values->columns(), "feature")),
      kernel_sentence(view.result.kernel, !options.kernel.bandwidth, cohort.rows()),
      own_medians ? "Each set took as σ the median non-zero distance among the test’s samples." : "",
      size_sentence(cohort), design_sentences(cohort, options)};
  if (options.permutations == 0) return sentences;
  sentences.push_back(fmt::format(
      "Each test permuted the labels until {} permuted statistics reached the observed one, at most {} times "
      "(Besag and Clifford, 1991){}, and was ranked by z, its statistic standardised by those draws.",
      SequentialTally::enough_reached, with_commas(options.permutations),
      std::ranges::any_of(view.tested(), &ScreenTest::exact)
          ? ", or took all labelings where there were no more"
          : ""));
  sentences.push_back(fmt::format("The {} were corrected together, at {}.",
                                  count_of(view.result.tested, "test"), view.correction()));
  if (view.has_sets() && options.random_sets > 0) {
    sentences.push_back(
        fmt::format("The competitive p-value compared a set’s MMD² with that of {} of about its size.",
                    count_of(options.random_sets, "random set")));
  }
  if (view.result.decoys) {
    sentences.push_back(
        fmt::format("As a check, each “{}” within the control was tested against the rest of it.",
                    short_name(cohort.decoys.column)));
  }
  return sentences;
}

}  // namespace

Page screen_page(const ScreenView& view, const Resemblance& resemblance) {
  const ScreenResult& result = view.result;
  Page page{view.subject(), view.finding(), view.remarks()};
  if (view.options.permutations > 0) {
    page.numbers.push_back(
        {"Discoveries", fmt::format("{} of {}", with_commas(result.discoveries), with_commas(result.tested)),
         "at " + view.correction()});
    page.figures = {
        evidence_figure(view),
        {"p_values",
         "The p-values",
         {p_value_chart(view.tested(), "tests")},
         "True differences pile up on the left, and the rest should lie flat. A slope across the whole "
         "range points to batches or replicates that the design leaves out."}};
  }
  page.figures.push_back(ranking_figure(view));
  if (result.decoys && result.decoys->tested > 0) {
    page.numbers.push_back(
        {"Decoys rejected",
         fmt::format("{} of {}", with_commas(result.decoys->rejected), with_commas(result.decoys->tested)),
         fmt::format("chance gives {}", percent_text(view.options.alpha))});
    page.figures.push_back(
        {"decoys",
         "The decoys’ p-values",
         {p_value_chart(result.decoys->tests, "decoys")},
         "Each decoy is a part of the control, tested against the rest of it. These should lie flat."});
  }
  if (!resemblance.tests.empty()) page.figures.push_back(resemblance_figure(view, resemblance));
  if (view.has_sets())
    page.numbers.push_back(
        {"Members found", with_commas(view.sets.found), "of " + with_commas(view.sets.members)});
  page.numbers.insert(page.numbers.end(), {{"Samples", with_commas(view.cohort.rows())},
                                           {"Features", with_commas(view.cohort.values->columns())}});

  const auto rows = view.listing(Listing::most_rows, difference_name(view.cohort));
  page.listings = {{"The tests, strongest first",
                    "tests.tsv",
                    std::ssize(result.tests),
                    std::ssize(view.name_header()),
                    rows.front(),
                    {rows.begin() + 1, rows.end()}}};
  page.methods = screen_methods(view);
  page.references = {mmd_reference, sequential_reference};
  return page;
}

}  // namespace mmdkit::html

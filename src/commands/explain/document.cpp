#include "commands/explain/document.hpp"

#include "commands/common/figures.hpp"
#include "commands/common/views.hpp"

namespace mmdkit::explain {
namespace {

using namespace html;

constexpr Index features_in_summary = 10;
constexpr Index features_in_page = 25;

/// "false discovery rate of 5%"
std::string error_rate(const ExplainOptions& options) {
  return fmt::format("{} of {}",
                     options.adjust == FeatureAdjust::bh ? "false discovery rate" : "family-wise error rate",
                     percent_text(options.alpha));
}

std::string witness_meaning(const Cohort& cohort) {
  return fmt::format("The witness is above 0 where {} is denser, and below 0 where {} is.",
                     group_label(cohort, 0), group_label(cohort, 1));
}

void add_features(Document& document, const Cohort& cohort, const ExplainOptions& options,
                  const ExplainResult& result) {
  using Row = FeatureEffect;
  const auto higher = [&](const Row& effect) {
    return effect.mean_difference == 0.0 ? "-" : cohort.groups.levels[effect.mean_difference > 0.0 ? 0 : 1];
  };
  TableOf<Row> table("features", result.features);
  table.add("name", "feature", Kind::name,
            [&](const Row& effect) { return cohort.feature_name(effect.feature); });
  table.add("mmd2", &Row::mmd2);
  table.add("statistic", &Row::statistic);
  table.add("bandwidth", &Row::bandwidth);
  table.add("mean_difference", &Row::mean_difference);
  table.add("", "higher mean", Kind::name, higher);
  table.add("", "by", Kind::amount, [](const Row& effect) { return std::abs(effect.mean_difference); });
  table.add("p_value", "p", Kind::p_value, &Row::p_value);
  table.add("p_adjusted", "p adjusted", Kind::p_value, &Row::p_adjusted);
  table.add("difference", difference_name(cohort), Kind::number, &Row::difference);
  table.add("share", "share", Kind::share, &Row::share);
  table.add("", "significant", Kind::mark, &Row::reject).not_in = NotIn::summary;
  document.write_and_list(table);
  document.listings.push_back(
      {"The features that differ most, each by itself", table, features_in_summary,
       result.overall.exact
           ? "So few samples tie many p-values, and among those the largest change of the mean comes first."
           : "",
       features_in_page});
  if (result.features.empty()) return;
  document.methods.add("Each feature was also scored by its own one-dimensional MMD²{}.",
                       result.overall.kernel.bandwidth ? ", with its own median bandwidth" : "");
  if (!result.overall.p_value) return;
  const Index found = std::ranges::count_if(result.features, &Row::reject);
  const auto first = std::ranges::find_if(result.features, &Row::reject);
  const std::string leader = found == 0 ? ""
                                        : (cohort.features.empty() ? "feature " : "") +
                                              short_name(cohort.feature_name(first->feature));
  if (result.features_are_untestable) {
    return document.finding.add(
        "Taken one by one, the features cannot be tested at a {}, since their p-values cannot go low enough; "
        "they are only ranked.",
        error_rate(options));
  }
  document.finding.add("Taken one by one, {} of {} {} at a {}{}{}.", with_commas(found),
                       count_of(table.rows(), "feature"), found == 1 ? "differs" : "differ",
                       error_rate(options),
                       found == 0   ? ""
                       : found == 1 ? ": "
                                    : ", led by ",
                       leader);
  if (options.adjust == FeatureAdjust::bh && !result.overall.exact)
    add_sequential_method(document, options, "feature’s test");
  document.methods.add("The features’ permutation p-values were adjusted by {}, to hold a {}.",
                       options.adjust == FeatureAdjust::bh
                           ? "the Benjamini–Hochberg procedure"
                           : "the permutation distribution of the largest standardised statistic",
                       error_rate(options));
}

void add_witness(Document& document, const Cohort& cohort, const ExplainResult& result) {
  DataTable table("witness", cohort.rows());
  table.add("sample", "sample", Kind::name, [&](Index row) { return cohort.sample_name(row); });
  table.add("group", "group", Kind::name,
            [&](Index row) { return cohort.groups.levels[cohort.groups.codes[row]]; });
  table.add("value", "witness", Kind::number, [&](Index row) { return result.witness[row]; });
  document.write_and_list(table);
  document.arrays.push_back({"witness", {cohort.rows()}, result.witness});
  document.methods.add(
      "The witness function of a sample was its mean kernel value with the first group less that with the "
      "second.");

  std::vector<Index> order = indices({0, cohort.rows()});
  std::ranges::stable_sort(order, std::greater(), [&](Index row) { return result.witness[row]; });
  const auto extremes = [&](Index at_each_end) {
    if (std::ssize(order) > 2 * at_each_end)
      order.erase(order.begin() + at_each_end, order.end() - at_each_end);
    return table.select(order);
  };
  const char* title = "The samples at the two ends of the witness";
  document.listings.push_back({title, extremes(5)});
  document.listings.push_back({title, extremes(3), 6, witness_meaning(cohort), /*page_rows=*/0});
}

void add_further_points(Document& document, const Cohort& points, const std::vector<double>& witness) {
  DataTable table("witness_at", points.rows());
  table.add("sample", [&](Index row) { return points.sample_name(row); });
  table.add("value", [&](Index row) { return witness[row]; });
  document.write_and_list(table);
  const auto [lowest, highest] = std::ranges::minmax(witness);
  document.notes.add(
      "At the {} of {} the witness runs from {} to {}; the JSON result and {} list the values.",
      count_of(points.rows(), "point"), option_text("at"), number_text(lowest), number_text(highest),
      option_text("out"));
}

void add_selection(Document& document, const Cohort& cohort, const Selection& selection) {
  std::vector<std::string> names;
  for (const Index feature : selection.kept) names.push_back(cohort.feature_name(feature));
  document.fields.set("selected", names);
  document.notes.add("Selected together: {}.", quoted_list(names, 40));
  document.methods.add(
      "We selected {} by backward elimination, dropping in each round those whose removal left "
      "the largest MMD².",
      count_of(std::ssize(names), "feature"));

  const std::vector<Index>& rounds = selection.dropped_in;
  DataTable table("elimination", std::ssize(rounds));
  table.add("name", [&](Index j) { return cohort.feature_name(j); });
  table.add("dropped_in_round", [&](Index j) { return rounds[j] > 0 ? Value(rounds[j]) : Value(); });
  // The kept features come first, and then the others from the last to go to the first.
  std::vector<Index> order = indices({0, table.rows()});
  std::ranges::stable_sort(order, {}, [&](Index j) { return std::pair(rounds[j] > 0, -rounds[j]); });
  document.write(table.select(std::move(order)));
}

Figure witness_histograms(const Cohort& cohort, const ExplainResult& result) {
  Plot plot{.x = {"Witness"}, .y = {"% of the group", AxisKind::linear, {0.0}}, .x_rules = {{"", 0.0}}};
  const Index bins = bins_for(std::min(result.overall.m, result.overall.n));
  for (const Index level : {0, 1}) {
    const Range rows = cohort.group_rows(level);
    plot.series.push_back(
        {group_label(cohort, level), Shape::histogram, nth_ink(level),
         histogram(std::span(result.witness).subspan(rows.begin, rows.size()), extent_of(result.witness),
                   bins, 100.0 / static_cast<double>(rows.size()))});
  }
  return {"witness",
          "Which samples make the difference",
          {draw(plot)},
          witness_meaning(cohort) +
              " A sample counts towards its own value, so even like groups lie a little apart."};
}

Figure witness_curve(const Cohort& cohort, const std::vector<Point>& points) {
  Series curve{"witness", Shape::line, Ink::blue, points};
  std::ranges::sort(curve.points, {}, &Point::x);
  const std::string name = cohort.features.empty() ? "Value" : cohort.feature_name(0);
  return {
      "witness_curve",
      "Where the groups differ",
      {draw({.x = {name}, .y = {"Witness"}, .series = {curve}, .y_rules = {{"", 0.0}}})},
      fmt::format("The witness at {}, joined by straight lines.", count_of(std::ssize(points), "sample"))};
}

Figure p_value_histogram(const ExplainResult& result) {
  std::vector<double> p_values;
  // A p-value on the edge of two bins, such as 0.05, belongs to the lower one.
  for (const FeatureEffect& effect : result.features) p_values.push_back(effect.p_value - 1e-12);
  return {"p_values",
          "How many features differ",
          {p_value_chart(p_values, "Features")},
          "The p-values before adjustment. Features that differ pile up on the left."};
}

Figure features_figure(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result,
                       bool wide) {
  Plot plot{.x = {difference_name(cohort) + " of the feature alone", AxisKind::linear, {0.0}},
            .width = wide ? full_width : half_width};
  for (const Index level : {0, 1})
    plot.series.push_back({"mean higher in " + group_label(cohort, level), Shape::dots, nth_ink(level)});
  for (const FeatureEffect& effect : first_of(result.features, features_in_page)) {
    plot.series[effect.mean_difference >= 0.0 ? 0 : 1].points.push_back(
        {.x = effect.difference,
         .y = plot.add_row(cohort.feature_name(effect.feature)),
         .hollow = !effect.reject});
  }
  return {"features",
          "The features that differ most",
          {draw(plot)},
          fmt::format(
              "Filled points are significant at a {}. A feature can also differ in spread or shape alone.",
              error_rate(options)),
          wide};
}

}  // namespace

Document explain_document(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result,
                          const std::vector<html::Point>& curve) {
  const TestResult& overall = result.overall;
  Document document;
  add_samples(document, cohort, overall);
  document.methods.add("{} by {}.", comparison_clause(cohort, overall), mmd_phrase);
  add_kernel(document, overall.kernel, options.kernel, cohort.rows(),
             median_within(cohort, twosample::asked_views(options, options.kernel)));
  add_estimate(document, cohort, overall, overall.alpha);
  add_design(document, cohort, options);
  add_verdict(document, cohort, overall, leading_share(overall));
  add_views(document, cohort, overall);
  add_bins(document, options, overall.bins);
  add_features(document, cohort, options, result);
  add_witness(document, cohort, result);
  if (cohort.points) add_further_points(document, *cohort.points, result.witness_at);
  document.fields.set("selected", {});
  if (result.selection) add_selection(document, cohort, *result.selection);
  document.references.insert(document.references.begin(), mmd_reference);
  document.draw_figures = [&] {
    const Index features = std::ssize(result.features);
    const bool has_many = features > 2 * features_in_page && result.overall.p_value;
    std::vector<Figure> figures = views_figures(cohort, result.overall);
    figures.push_back(witness_histograms(cohort, result));
    if (has_many) figures.push_back(p_value_histogram(result));
    if (features == 1) figures.push_back(witness_curve(cohort, curve));
    if (features > 1) figures.push_back(features_figure(cohort, options, result, has_many));
    return figures;
  };
  return document;
}

}  // namespace mmdkit::explain

#include <fmt/core.h>

#include "base/text.hpp"
#include "commands/explain/output.hpp"

namespace mmdkit {
namespace {

constexpr Index features_shown = 10;
constexpr Index samples_shown = 3;

LongTable witness_table(const Cohort& cohort, const ExplainResult& result) {
  return {
      "witness", {"sample", "group", "value"}, cohort.rows(), [&](Index row) -> Value::List {
        return {cohort.sample_name(row), cohort.groups.levels[cohort.groups.codes[row]], result.witness[row]};
      }};
}

LongTable points_table(const Cohort& points, const ExplainResult& result) {
  return {"witness_at", {"sample", "value"}, points.rows(), [&](Index row) -> Value::List {
            return {points.sample_name(row), result.witness_at[row]};
          }};
}

LongTable features_table(const Cohort& cohort, const ExplainResult& result) {
  const auto row = [&](Index i) -> Value::List {
    const FeatureEffect& effect = result.features[i];
    return {cohort.feature_name(effect.feature),
            effect.mmd2,
            effect.statistic,
            effect.bandwidth,
            effect.mean_difference,
            effect.p_value,
            effect.p_adjusted,
            effect.difference,
            effect.share};
  };
  return {"features",
          {"name", "mmd2", "statistic", "bandwidth", "mean_difference", "p_value", "p_adjusted", "difference",
           "share"},
          std::ssize(result.features),
          row};
}

/// The kept features, and then the others from the last to go to the first.
LongTable elimination_table(const Cohort& cohort, const Selection& selection) {
  const std::vector<Index>& rounds = selection.dropped_in;
  std::vector<Index> order = indices({0, std::ssize(rounds)});
  std::ranges::stable_sort(order, {}, [&](Index j) { return std::pair(rounds[j] > 0, -rounds[j]); });
  const auto row = [&, order](Index i) -> Value::List {
    const Index j = order[i];
    return {cohort.feature_name(j), rounds[j] > 0 ? Value(rounds[j]) : Value()};
  };
  return {"elimination", {"name", "dropped_in_round"}, std::ssize(order), row};
}

std::vector<std::string> selected_names(const Cohort& cohort, const Selection& selection) {
  std::vector<std::string> names;
  for (const Index feature : selection.kept) names.push_back(cohort.feature_name(feature));
  return names;
}

std::string feature_lines(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result) {
  const std::vector<FeatureEffect>& effects = result.features;
  if (effects.empty()) return "";
  std::string lines = "\nThe features that differ most, each by itself:\n";
  if (result.overall.p_value) {
    const Index found = std::ranges::count_if(effects, &FeatureEffect::reject);
    lines = fmt::format(
        "\nTaken one by one, {} of {} {} at a {} of {}. The largest differences:\n", with_commas(found),
        count_of(std::ssize(effects), "feature"), found == 1 ? "differs" : "differ",
        options.adjust == FeatureAdjust::bh ? "false discovery rate" : "family-wise error", options.alpha);
  }
  std::vector<std::vector<std::string>> rows{{"feature", "higher mean", "by", "share",
                                              fmt::format("MMD^2{}", within_phrase(cohort)), "p",
                                              "adjusted"}};
  for (const FeatureEffect& effect :
       std::span(effects).first(std::min(features_shown, std::ssize(effects)))) {
    rows.push_back(
        {cohort.feature_name(effect.feature),
         effect.mean_difference == 0.0 ? "-" : cohort.groups.levels[effect.mean_difference > 0.0 ? 0 : 1],
         number_text(std::abs(effect.mean_difference)), share_text(effect.share),
         number_text(effect.difference), number_text(effect.p_value), number_text(effect.p_adjusted)});
  }
  return lines + aligned_text(rows, 2) +
         (result.overall.exact ? "So few samples tie many p-values, and among those the largest change of "
                                 "the mean comes first.\n"
                               : "");
}

std::string witness_lines(const Cohort& cohort, const ExplainResult& result) {
  const std::vector<std::string>& groups = cohort.groups.levels;
  std::string lines = fmt::format("\nThe witness is positive where {} is denser than {}. Its extremes:\n",
                                  groups[0], groups[1]);
  std::vector<std::vector<std::string>> rows{{"sample", "group", "witness"}};
  for (const Index row : witness_extremes(result, samples_shown))
    rows.push_back(
        {cohort.sample_name(row), groups[cohort.groups.codes[row]], number_text(result.witness[row])});
  lines += aligned_text(rows, 2);
  if (!cohort.points) return lines;
  const auto [lowest, highest] = std::ranges::minmax(result.witness_at);
  return lines + fmt::format("At the {} of --at it runs from {} to {}; --json and --out list the values.\n",
                             count_of(cohort.points->rows(), "point"), number_text(lowest),
                             number_text(highest));
}

}  // namespace

std::vector<Index> witness_extremes(const ExplainResult& result, Index count) {
  std::vector<Index> order = indices({0, std::ssize(result.witness)});
  std::ranges::stable_sort(order, std::greater(), [&](Index row) { return result.witness[row]; });
  if (std::ssize(order) > 2 * count) order.erase(order.begin() + count, order.end() - count);
  return order;
}

Draft explain_report(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result) {
  const TestResult& overall = result.overall;
  Draft report;
  report.summary = samples_line(cohort, overall) + '\n' + size_lines(cohort, overall, overall.alpha) +
                   verdict_line(overall) + feature_lines(cohort, options, result);
  if (result.selection)
    report.summary +=
        fmt::format("\nSelected together: {}.\n", quoted_list(selected_names(cohort, *result.selection), 20));
  report.summary += witness_lines(cohort, result) + '\n' +
                    kernel_line(overall.kernel, !options.kernel.bandwidth) + design_lines(cohort, options);

  report.fields = sample_fields(cohort, overall);
  report.fields.set("kernel", kernel_record(overall.kernel));
  report.fields.set_all(estimate_fields(overall));
  report.fields.set_all(verdict_fields(overall));
  report.long_tables = {witness_table(cohort, result), features_table(cohort, result)};
  if (cohort.points) report.long_tables.push_back(points_table(*cohort.points, result));
  for (const LongTable& table : report.long_tables) report.set_list(table.name, table.records());
  report.fields.set("selected",
                    result.selection ? Value(selected_names(cohort, *result.selection)) : Value());
  if (result.selection) report.long_tables.push_back(elimination_table(cohort, *result.selection));
  report.arrays.push_back({"witness", {cohort.rows()}, result.witness});
  return report;
}

}  // namespace mmdkit

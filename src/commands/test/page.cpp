#include "analyses/twosample/test_choice.hpp"
#include "commands/common/map_figure.hpp"
#include "commands/common/margin_wording.hpp"
#include "commands/test/output.hpp"

#include <cmath>

namespace mmdkit::html {
namespace {

/// Without relabelings there is no histogram, but the statistic still has a threshold.
Chart threshold_chart(const std::string& statistic, double observed, double threshold) {
  return draw({.x = {statistic, AxisKind::linear, {0.0}},
               .y = {"", AxisKind::names, {}, {"observed", "threshold"}},
               .series = {{"", Shape::bars, Ink::blue, {{observed, 0.0}}},
                          {"", Shape::bars, Ink::red, {{threshold, 1.0}}}}});
}

std::optional<Figure> null_figure(const std::string& statistic, const TestOptions& options,
                                  const TestResult& result) {
  const char* title = "The difference against chance";
  const std::string rule =
      fmt::format("An observed value {} the threshold, {}, is significant at the {} level.",
                  options.method == Method::fr_wolf ? "below" : "above", number_text(result.threshold),
                  percent_text(result.alpha));
  if (result.null_statistics.empty()) {
    if (!result.threshold) return {};
    return Figure{"null", title, {threshold_chart(statistic, result.statistic, *result.threshold)}, rule};
  }
  return Figure{
      "null",
      title,
      {null_chart(result.null_statistics, "relabelings", statistic, result.statistic, result.threshold)},
      fmt::format("The statistic after {} of the samples, which is what chance alone gives. {}",
                  count_of(std::ssize(result.null_statistics), "relabeling"), result.threshold ? rule : "")};
}

KeyNumber statistic_number(const Cohort& cohort, const TestOptions& options, const TestResult& result) {
  if (is_default_test(options) && !within_phrase(cohort).empty())
    return {difference_name(cohort), number_text(result.difference),
            number_text(result.mmd2) + " with all samples pooled"};
  KeyNumber number{statistic_name(cohort, options), number_text(result.statistic)};
  if (options.method == Method::mmd && result.interval && estimator_of(options) != Estimator::biased) {
    number.detail = fmt::format("{} interval {} to {}", percent_text(1.0 - result.alpha),
                                number_text(result.interval->front()), number_text(result.interval->back()));
  }
  return number;
}

}  // namespace

Page test_page(const Cohort& cohort, const TestOptions& options, const TestResult& result,
               const SampleMap& map) {
  const std::string statistic = statistic_name(cohort, options);
  const bool is_mmd2 = options.method == Method::mmd && null_of(options) != Null::mcdiarmid;
  const double shown = is_default_test(options) ? result.difference.value_or(not_a_number) : result.statistic;
  const std::string size = is_mmd2 && !std::isnan(shown) ? "MMD² = " + number_text(shown) : "";
  Page page{two_groups_subject(cohort),
            difference_finding(cohort, result, result.share, size, gives_bound(options)),
            verdict_remarks(result), size_numbers(cohort, result)};
  if (result.equivalence) {
    page.finding += ' ' + margin_sentence(result.equivalence, result, options);
    if (result.equivalence->is_under()) page.remarks.clear();
  }
  if (is_mmd2 && shown < 0.0)
    page.remarks.push_back(
        sign_remark(shown, within_phrase(cohort).empty() ? result.interval : std::nullopt));
  if (const std::string caveat = caveat_of(options, result); !caveat.empty()) page.remarks.push_back(caveat);
  page.numbers.insert(page.numbers.begin(),
                      {statistic_number(cohort, options, result), p_value_number(result)});
  if (result.share) page.numbers.insert(page.numbers.begin(), share_number(cohort, result.share));
  if (const std::optional<Figure> figure = null_figure(statistic, options, result))
    page.figures.push_back(*figure);
  const Colouring by_group{{group_label(cohort, 0), group_label(cohort, 1)},
                           [&](Index row) { return cohort.groups.codes[row]; }};
  page.figures.push_back(map_figure(cohort, map, {&by_group, 1},
                                    fmt::format("{} random samples of each group", mapped_rows_per_group)));
  page.methods = test_methods(cohort, options, result);
  page.methods.push_back(margin_method(options.margin, options.alpha));
  if (options.method == Method::mmd) page.references = {mmd_reference};
  return page;
}

}  // namespace mmdkit::html

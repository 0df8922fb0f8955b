#include "commands/test/document.hpp"

#include <cmath>

#include "analyses/twosample/test_choice.hpp"
#include "commands/common/figures.hpp"
#include "commands/common/margin.hpp"
#include "commands/common/views.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Names<Method, 8> statistic_names{{"MMD²", "Kolmogorov-Smirnov D", "Hotelling's T²",
                                            "Friedman-Rafsky runs", "Friedman-Rafsky D", "Hall-Tajvidi T",
                                            "Biau-Gyorfi L1", "Parzen distance"}};

constexpr Names<Method, 8> statistic_meanings{
    {"", "the largest gap between the distribution functions",
     "the squared distance of the means, scaled by the covariance",
     "the number of runs on the minimum spanning tree", "the largest gap along the minimum spanning tree",
     "the excess among nearest neighbours", "the L1 distance of the histograms",
     "the squared L2 distance of the Parzen-window densities, up to a constant"}};

constexpr Names<Estimator, 4> estimate_names{
    {"unbiased estimate", "biased estimate", "paired U-statistic", "linear-time estimate"}};

constexpr Names<Null, 5> null_sources{{"permutations", "the normal approximation", "Hoeffding's bound",
                                       "McDiarmid's bound", "a fitted gamma distribution"}};

constexpr const char* bound_caveat =
    "The bound holds for every distribution but is very loose: trust a rejection, and read nothing into its "
    "absence. The permutation test is far more powerful.";

constexpr Names<Null, 5> null_caveats{
    {"",
     "Without a difference the statistic is not normal: at a nominal 5% this test rejects about 0-2% of null "
     "samples, and loses power to match. The permutation test has the exact level.",
     bound_caveat, bound_caveat,
     "The gamma distribution has the null's mean and variance only. Its level is near the nominal 5%, but "
     "very small p-values can be much too small. The permutation test has the exact level."}};

std::string caveat_of(const TestOptions& options, const Record& details) {
  if (!details["ridge"].is_null()) {
    return fmt::format(
        "There are too few rows to invert the covariance, so a ridge of {} was added, and there is no F "
        "test.",
        number_text(details["ridge"].number()));
  }
  const Null null = null_of(options);
  if (estimator_of(options) != Estimator::linear || null == Null::hoeffding)
    return std::string(null_caveats[null]);
  return fmt::format(
      "The linear estimator uses each row once, so it has far less power than the default.{}",
      null == Null::normal
          ? " Its normal null is good from about 100 rows a side, and rejects too often below that."
          : "");
}

/// Adds which test was made, and what only some tests have.
void add_method(Document& document, const TestOptions& options, const TestResult& result) {
  Record details;
  for (const auto& [name, value] : result.details) details.set(name, value);
  const auto text = [&](const char* name) { return number_text(details[name].number()); };
  if (!details["f_p_value"].is_null()) {
    document.notes.add("The F test, for normal samples of one covariance: F({}, {}) = {}, p = {}.",
                       details["f_df1"].number(), details["f_df2"].number(), text("f"), text("f_p_value"));
  }
  if (!details["l2_squared"].is_null()) {
    document.notes.add("With its constant, for windows of width {}, the distance is {}.", text("window"),
                       text("l2_squared"));
  }
  if (!details["ridge"].is_null())
    document.methods.add("A ridge of {} was added to the pooled covariance.", text("ridge"));
  const std::string caveat = document.notes.emplace_back(caveat_of(options, details));
  document.fields.set_all(
      {{"method", method_names[options.method]},
       {"estimator", uses_kernel(options.method) ? Value(estimator_names[estimator_of(options)]) : Value()},
       {"null", null_names[null_of(options)]},
       {"details", details},
       {"caveat", caveat.empty() ? Value() : Value(caveat)}});
}

const char* rejecting_side(const TestOptions& options) {
  return options.method == Method::fr_wolf ? "below" : "above";
}

std::string statistic_name(const Cohort& cohort, const TestOptions& options) {
  if (options.method != Method::mmd) return std::string(statistic_names[options.method]);
  if (null_of(options) == Null::mcdiarmid) return "Root of the biased MMD²";
  if (!within_phrase(cohort).empty()) return "Test statistic, with its bias";
  const Estimator estimator = estimator_of(options);
  return estimator == Estimator::unbiased ? "MMD²" : fmt::format("MMD² ({})", estimator_names[estimator]);
}

/// Adds the size of the difference, and the statistic where that is another number.
void add_statistic(Document& document, const Cohort& cohort, const TestOptions& options,
                   const TestResult& result) {
  const Estimator estimator = estimator_of(options);
  const bool is_mmd = options.method == Method::mmd;
  const bool is_pooled = within_phrase(cohort).empty();
  const std::string name = statistic_name(cohort, options);
  if (is_mmd && estimator == Estimator::unbiased) {
    add_estimate(document, cohort, result, result.alpha);
    if (!is_pooled && result.threshold && !views_of(options).are_several())
      document.numbers.push_back(
          {"Test statistic", number_text(result.statistic), "biased alike for all labelings", NotIn::page});
  } else {
    document.fields.set_all(estimate_fields(result));
    if (result.share) {
      document.numbers.push_back(share_number(cohort, *result.share, result.share_upper, result.alpha));
      document.methods.push_back(share_method(cohort));
    }
    if (is_mmd) {
      add_mmd2(document, name, result.statistic,
               estimator == Estimator::biased ? std::nullopt : result.interval, result.alpha);
    } else {
      document.numbers.push_back(
          {name, number_text(result.statistic), std::string(statistic_meanings[options.method])});
    }
  }
  if (!is_mmd || !cohort.strata.empty()) return;
  document.methods.add("The statistic was {}the {} of MMD².",
                       null_of(options) == Null::mcdiarmid ? "the root of " : "", estimate_names[estimator]);
  if (result.interval && estimator == Estimator::unbiased && is_pooled)
    document.methods.add(
        "Its interval comes from the delete-one jackknife variance, which was taken to grow with the "
        "estimate.");
}

/// The table has one row, so that those of many tests can be stacked.
Table test_table(const Record& fields) {
  const auto& groups = fields["groups"].as<Value::List>();
  Table table{"test", {"a", "b", "kernel", "bandwidth"}};
  Value::List row{groups[0], groups[1], fields["kernel"]["name"], fields["kernel"]["bandwidth"]};
  for (const char* key : {"m", "n", "d", "method", "share", "difference", "mmd2", "mmd2_biased", "variance",
                          "statistic", "threshold", "permutations", "exact", "p_value", "reject",
                          "share_upper", "equivalent", "separability"}) {
    table.header.emplace_back(key);
    row.push_back(fields[key]);
  }
  table.add_row(std::move(row));
  return table;
}

std::vector<Figure> test_figures(const Cohort& cohort, const TestOptions& options, const TestResult& result,
                                 const SampleMap& map) {
  using namespace html;
  const std::string statistic = statistic_name(cohort, options);
  Figure null{"null", "The difference against chance"};
  if (!result.null_statistics.empty()) {
    null.charts = {
        null_chart(result.null_statistics, "relabelings", statistic, result.statistic, result.threshold)};
    null.caption = fmt::format("The statistic after {} of the samples, which is what chance alone gives. ",
                               count_of(std::ssize(result.null_statistics), "relabeling"));
  } else if (result.threshold) {
    null.charts = {draw({.x = {statistic, AxisKind::linear, {0.0}},
                         .y = {"", AxisKind::names, {}, {"observed", "threshold"}},
                         .series = {{"", Shape::bars, Ink::blue, {{result.statistic, 0.0}}},
                                    {"", Shape::bars, Ink::red, {{*result.threshold, 1.0}}}}})};
  }
  if (result.threshold)
    null.caption +=
        fmt::format("An observed value {} the threshold, {}, is significant at the {} level{}.",
                    rejecting_side(options), number_text(result.threshold), percent_text(result.alpha),
                    views_of(options).are_several() ? " in this view by itself" : "");
  const Colouring by_group{{group_label(cohort, 0), group_label(cohort, 1)},
                           [&](Index row) { return cohort.groups.codes[row]; }};
  const Figure samples =
      map_figure(cohort, map, {&by_group, 1},
                 fmt::format("{} random samples of each group{}", mapped_rows_per_group,
                             cohort.strata.empty() ? "" : ", from the strata that hold both,"));
  std::vector<Figure> figures = views_figures(cohort, result);
  if (!null.charts.empty()) figures.push_back(null);
  figures.push_back(samples);
  return figures;
}

}  // namespace

std::string method_phrase(Method method) {
  return method == Method::mmd ? mmd_phrase
                               : fmt::format("{}, {}", statistic_names[method], statistic_meanings[method]);
}

Document test_document(const Cohort& cohort, const TestOptions& options, const TestResult& result,
                       const SampleMap& map) {
  const Null null = null_of(options);
  Document document;
  add_samples(document, cohort, result);
  document.methods.add("{} by {}.", comparison_clause(cohort, result), method_phrase(options.method));
  document.fields.set("kernel", {});
  if (uses_kernel(options.method))
    add_kernel(document, result.kernel, options.kernel, cohort.rows(),
               median_within(cohort, views_of(options)));
  add_statistic(document, cohort, options, result);
  document.fields.set_all(
      {{"variance", result.variance},
       {"interval",
        result.interval ? Value(std::vector(result.interval->begin(), result.interval->end())) : Value()},
       {"threshold", result.threshold}});
  if (result.threshold && !views_of(options).are_several()) {
    document.numbers.push_back({"Threshold", number_text(result.threshold),
                                null == Null::permutation
                                    ? fmt::format("chance alone goes {} it in {} of relabelings",
                                                  rejecting_side(options), percent_text(result.alpha))
                                    : "the test rejects above it",
                                NotIn::page});
  }
  add_design(document, cohort, options, uses_kernel(options.method));
  add_verdict(document, cohort, result, leading_share(result), result.equivalence,
              /*p_is_bound=*/null == Null::hoeffding || null == Null::mcdiarmid);
  if (null != Null::permutation) {
    if (result.p_value)
      document.numbers.back().detail.insert(0, fmt::format("from {}; ", null_sources[null]));
    document.methods.add("The p-value came from {}, and was judged at the {} level.", null_sources[null],
                         percent_text(result.alpha));
  }
  add_views(document, cohort, result);
  add_bins(document, options, result.bins);
  add_margin(document, result.equivalence, result, options);
  document.fields.set("approximate", is_approximate(options));
  add_method(document, options, result);

  document.tables = {test_table(document.fields)};
  if (const std::vector<double>& draws = result.null_statistics; !draws.empty())
    document.arrays.push_back({"null", {std::ssize(draws)}, draws});
  if (options.method == Method::mmd) document.references.insert(document.references.begin(), mmd_reference);
  document.draw_figures = [&] { return test_figures(cohort, options, result, map); };
  return document;
}

}  // namespace mmdkit::twosample

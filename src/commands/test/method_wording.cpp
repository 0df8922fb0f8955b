#include <fmt/core.h>

#include <cmath>

#include "analyses/twosample/test_choice.hpp"
#include "commands/test/output.hpp"

namespace mmdkit {
namespace {

constexpr Names<Method, 8> statistic_names{
    {"MMD^2", "the largest gap between the distribution functions (Kolmogorov-Smirnov)", "Hotelling's T^2",
     "runs on the minimum spanning tree (Friedman-Rafsky Wolf)",
     "the largest gap along the minimum spanning tree (Friedman-Rafsky Smirnov)",
     "the excess among nearest neighbours (Hall-Tajvidi)", "the L1 distance of the histograms (Biau-Gyorfi)",
     "the squared L2 distance of the Parzen densities, up to a constant,"}};

constexpr Names<Null, 5> null_sources{{"permutations", "the normal approximation", "Hoeffding's bound",
                                       "McDiarmid's bound", "a fitted gamma distribution"}};

constexpr Names<Null, 5> null_caveats{
    {"",
     "Without a difference the statistic is not normal: at a nominal 5% this test rejects about 0-2% of null "
     "samples, and loses power to match. The permutation test has the exact level.",
     "The bound holds for every distribution but is very loose: trust a rejection, and read nothing into its "
     "absence. The permutation test is far more powerful.",
     "The bound holds for every distribution but is very loose: trust a rejection, and read nothing into its "
     "absence. The permutation test is far more powerful.",
     "The gamma distribution has the null's mean and variance only. Its level is near the nominal 5%, but "
     "very small p-values can be much too small. The permutation test has the exact level."}};

double detail(const TestResult& result, std::string_view name) {
  const auto found = std::ranges::find(result.details, name, &Detail::name);
  return found == result.details.end() ? not_a_number : found->value;
}

std::string statistic_line(const TestOptions& options, const TestResult& result) {
  std::string name(statistic_names[options.method]);
  if (options.method == Method::mmd) {
    name = null_of(options) == Null::mcdiarmid
               ? "the root of the biased MMD^2"
               : fmt::format("{} MMD^2", estimator_names[estimator_of(options)]);
  }
  std::string line = fmt::format("Difference: {} = {}", name, number_text(result.statistic));
  if (result.interval && estimator_of(options) != Estimator::biased) {
    line += fmt::format(", with a {:g}% interval from {} to {}", 100.0 * (1.0 - result.alpha),
                        number_text(result.interval->front()), number_text(result.interval->back()));
  }
  const std::string remark =
      options.method == Method::mmd ? sign_remark(result.statistic, result.interval) : "";
  return line + ".\n" + (remark.empty() ? "" : remark + '\n');
}

std::string detail_line(const TestResult& result) {
  if (!std::isnan(detail(result, "f_p_value"))) {
    return fmt::format("The F test, for normal samples of one covariance: F({}, {}) = {}, p = {:.3g}.\n",
                       detail(result, "f_df1"), detail(result, "f_df2"), number_text(detail(result, "f")),
                       detail(result, "f_p_value"));
  }
  if (!std::isnan(detail(result, "l2_squared"))) {
    return fmt::format("With that constant, for windows of width {}, it is {}.\n",
                       number_text(detail(result, "window")), number_text(detail(result, "l2_squared")));
  }
  return "";
}

std::string approximate_verdict_line(const TestOptions& options, const TestResult& result) {
  return fmt::format("{} at level {}: p {} {:.3g}, from {}.\n",
                     result.reject.value_or(false) ? "The samples differ" : "No difference detected",
                     result.alpha, gives_bound(options) ? "<=" : "=", result.p_value.value_or(1.0),
                     null_sources[null_of(options)]);
}

}  // namespace

bool gives_bound(const TestOptions& options) {
  return null_of(options) == Null::hoeffding || null_of(options) == Null::mcdiarmid;
}

bool is_default_test(const TestOptions& options) {
  return options.method == Method::mmd && estimator_of(options) == Estimator::unbiased &&
         null_of(options) == Null::permutation;
}

std::string other_test_lines(const Cohort& cohort, const TestOptions& options, const TestResult& result) {
  std::string lines =
      result.share ? fmt::format("The groups account for {}.\n", variation_phrase(cohort, *result.share))
                   : "";
  lines += statistic_line(options, result);
  if (result.threshold) {
    lines += fmt::format("The test rejects {} {}.\n", options.method == Method::fr_wolf ? "below" : "above",
                         number_text(result.threshold));
  }
  const Null null = null_of(options);
  lines += null == Null::permutation ? verdict_line(result) : approximate_verdict_line(options, result);
  const std::string caveat = caveat_of(options, result);
  return lines + detail_line(result) + (caveat.empty() ? "" : caveat + '\n');
}

std::string caveat_of(const TestOptions& options, const TestResult& result) {
  if (!std::isnan(detail(result, "ridge"))) {
    return fmt::format(
        "There are too few rows to invert the covariance, so a ridge of {} was added, and there is no F "
        "test.",
        number_text(detail(result, "ridge")));
  }
  const Null null = null_of(options);
  if (estimator_of(options) == Estimator::linear && null != Null::hoeffding) {
    return std::string(
               "The linear estimator uses each row once, so it has far less power than the default.") +
           (null == Null::normal
                ? " Its normal null is good from about 100 rows a side, and rejects too often below that."
                : "");
  }
  return std::string(null_caveats[null]);
}

Record method_fields(const TestOptions& options, const TestResult& result) {
  Record details;
  for (const auto& [name, value] : result.details) details.set(name, value);
  const std::string caveat = caveat_of(options, result);
  return {
      {"method", method_names[options.method]},
      {"estimator", uses_kernel(options.method) ? Value(estimator_names[estimator_of(options)]) : Value()},
      {"null", null_names[null_of(options)]},
      {"details", details},
      {"caveat", caveat.empty() ? Value() : Value(caveat)}};
}

}  // namespace mmdkit

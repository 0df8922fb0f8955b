#include <fmt/core.h>

#include "analyses/twosample/test_choice.hpp"
#include "commands/test/output.hpp"

namespace mmdkit {
namespace {

std::string size_lines(const Cohort& cohort, const TestResult& result) {
  std::string lines;
  if (!cohort.strata.empty()) {
    lines =
        fmt::format("Difference within strata: {}. MMD^2 = {} also holds the differences between strata.\n",
                    number_text(result.statistic), number_text(result.mmd2));
  } else if (result.interval) {
    lines = fmt::format("Difference: MMD^2 = {}, with a {:g}% interval from {} to {}.\n",
                        number_text(result.mmd2), 100.0 * (1.0 - result.alpha),
                        number_text(result.interval->front()), number_text(result.interval->back()));
  } else {
    lines = fmt::format("Difference: MMD^2 = {}.\n", number_text(result.mmd2));
  }
  if (result.statistic < 0.0 && cohort.strata.empty()) {
    lines += "The estimate is unbiased, so it can be negative when the true difference is zero or small.\n";
  }
  if (result.threshold) {
    lines += fmt::format("Chance alone gives up to {} in {:g}% of relabelings.\n",
                         number_text(result.threshold), 100.0 * (1.0 - result.alpha));
  }
  return lines;
}

}  // namespace

Report test_report(const Cohort& cohort, const TestOptions& options, const TestResult& result) {
  Report report;
  const bool has_kernel = uses_kernel(options.method);
  report.summary = samples_line(cohort, result) + '\n' +
                   (is_default_test(options) ? size_lines(cohort, result) + verdict_line(result)
                                             : other_test_lines(options, result)) +
                   '\n' + (has_kernel ? kernel_line(result.kernel, !options.kernel.bandwidth) : "") +
                   design_lines(cohort, options);

  report.fields = sample_fields(cohort, result);
  report.fields.set_all(
      {{"kernel", has_kernel ? Value(kernel_record(result.kernel)) : Value()},
       {"mmd2", result.mmd2},
       {"mmd2_biased", result.mmd2_biased},
       {"variance", result.variance},
       {"interval",
        result.interval ? Value(std::vector(result.interval->begin(), result.interval->end())) : Value()},
       {"statistic", result.statistic},
       {"threshold", result.threshold}});
  report.fields.set_all(verdict_fields(result));
  report.fields.set("approximate", is_approximate(options));
  report.fields.set_all(method_fields(options, result));

  const auto add_array = [&](const char* name, const std::vector<double>& values) {
    if (!values.empty()) report.arrays.push_back({name, {std::ssize(values)}, values});
  };
  add_array("null", result.null_statistics);
  add_array("row_sums_x", result.row_sums_x);
  add_array("row_sums_y", result.row_sums_y);
  return report;
}

}  // namespace mmdkit

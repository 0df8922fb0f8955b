#include <fmt/core.h>

#include "analyses/twosample/test_choice.hpp"
#include "commands/common/margin_wording.hpp"
#include "commands/test/output.hpp"

namespace mmdkit {
namespace {

/// With strata or pairs, the statistic is not the size that the summary leads with.
std::string chance_line(const Cohort& cohort, const TestResult& result) {
  if (!result.threshold) return "";
  const std::string chance = fmt::format("up to {} in {:g}% of relabelings.\n", number_text(result.threshold),
                                         100.0 * (1.0 - result.alpha));
  if (within_phrase(cohort).empty()) return "Chance alone gives " + chance;
  return fmt::format("The test statistic, whose bias all labelings share, is {}; chance alone gives {}",
                     number_text(result.statistic), chance);
}

/// One row, so that the tables of many tests can be stacked.
Table test_table(const Record& fields) {
  const auto& groups = fields["groups"].as<Value::List>();
  Table table{"test", {"a", "b", "kernel", "bandwidth"}};
  Value::List row{groups[0], groups[1], fields["kernel"]["name"], fields["kernel"]["bandwidth"]};
  for (const char* key :
       {"m", "n", "d", "method", "share", "difference", "mmd2", "mmd2_biased", "variance", "statistic",
        "threshold", "permutations", "exact", "p_value", "reject", "share_upper", "equivalent"}) {
    table.header.emplace_back(key);
    row.push_back(fields[key]);
  }
  table.add_row(std::move(row));
  return table;
}

}  // namespace

Report test_report(const Cohort& cohort, const TestOptions& options, const TestResult& result) {
  Report report;
  const bool has_kernel = uses_kernel(options.method);
  report.summary = samples_line(cohort, result) + '\n' +
                   (is_default_test(options) ? size_lines(cohort, result, result.alpha) +
                                                   chance_line(cohort, result) + verdict_line(result)
                                             : other_test_lines(cohort, options, result)) +
                   '\n' + (has_kernel ? kernel_line(result.kernel, !options.kernel.bandwidth) : "") +
                   design_lines(cohort, options);
  if (result.equivalence)
    report.summary += '\n' + margin_sentence(result.equivalence, result, options) + '\n';

  report.fields = sample_fields(cohort, result);
  report.fields.set("kernel", has_kernel ? Value(kernel_record(result.kernel)) : Value());
  report.fields.set_all(estimate_fields(result));
  report.fields.set_all(
      {{"variance", result.variance},
       {"interval",
        result.interval ? Value(std::vector(result.interval->begin(), result.interval->end())) : Value()},
       {"threshold", result.threshold}});
  report.fields.set_all(verdict_fields(result));
  report.fields.set_all(margin_fields(result.equivalence, result.m_units + result.n_units));
  report.fields.set("approximate", is_approximate(options));
  report.fields.set_all(method_fields(options, result));

  report.tables = {test_table(report.fields)};

  if (const std::vector<double>& draws = result.null_statistics; !draws.empty())
    report.arrays.push_back({"null", {std::ssize(draws)}, draws});
  return report;
}

}  // namespace mmdkit

#include <fmt/core.h>

#include "commands/common/margin_wording.hpp"
#include "commands/sweep/output.hpp"

namespace mmdkit {
namespace {

std::string table_text(const Cohort& cohort, const SweepResult& result) {
  std::vector<std::vector<std::string>> rows{{"kernel", "bandwidth", "share", "at most",
                                              fmt::format("MMD^2{}", within_phrase(cohort)), "p",
                                              "p adjusted"}};
  for (const SweepPoint& point : result.sweep) {
    const bool strongest = result.best == std::ssize(rows) - 1 && result.reject.value_or(false);
    rows.push_back({point.kernel.name, number_text(point.kernel.bandwidth), share_text(point.share),
                    share_text(point.share_upper), number_text(point.difference), number_text(point.p_value),
                    number_text(point.p_adjusted), strongest ? "<- strongest evidence" : ""});
  }
  return aligned_text(rows);
}

std::string share_line(const Cohort& cohort, const SweepResult& result) {
  const std::optional<double> share =
      result.reject.value_or(false) ? result.sweep[result.best.value_or(0)].share : std::nullopt;
  if (!share) return "The share is the part of the variation that lies between the groups.\n";
  return fmt::format("At the strongest evidence the groups account for {}.\n",
                     variation_phrase(cohort, *share));
}

std::string formula_lines(const SweepResult& result) {
  std::string lines;
  for (const SweepPoint& point : result.sweep) {
    const std::string line =
        kernel_line({point.kernel.name, {}, point.kernel.formula, point.kernel.distance}, false);
    if (!lines.ends_with(line)) lines += line;
  }
  return lines;
}

}  // namespace

Report sweep_report(const Cohort& cohort, const SweepOptions& options, const SweepResult& result) {
  Report report;
  report.summary =
      samples_line(cohort, result) + '\n' + table_text(cohort, result) + '\n' + share_line(cohort, result) +
      verdict_line(result) +
      (result.p_value ? "That p-value allows for the search over all rows of the table.\n" : "") + '\n' +
      formula_lines(result) + design_lines(cohort, options);
  if (result.equivalence)
    report.summary += '\n' + margin_sentence(result.equivalence, result, options, /*swept=*/true) + '\n';

  Table table{"sweep",
              {"kernel", "bandwidth", "mmd2", "mmd2_biased", "variance", "statistic", "p_value", "p_adjusted",
               "formula", "difference", "share", "share_upper"}};
  if (options.margin) table.header.emplace_back("equivalent");
  NamedArray null{"null", {std::ssize(result.sweep), result.permutations}};
  for (const SweepPoint& point : result.sweep) {
    Value::List row{point.kernel.name,    point.kernel.bandwidth, point.mmd2,    point.mmd2_biased,
                    point.variance,       point.statistic,        point.p_value, point.p_adjusted,
                    point.kernel.formula, point.difference,       point.share,   point.share_upper};
    if (options.margin) row.emplace_back(point.share_upper.value_or(1.0) <= *options.margin);
    table.add_row(std::move(row));
    null.values.insert(null.values.end(), point.null_statistics.begin(), point.null_statistics.end());
  }
  report.fields = sample_fields(cohort, result);
  report.fields.set_all({{"sweep", table.records()}, {"best", result.best}});
  report.fields.set_all(verdict_fields(result));
  report.fields.set_all(margin_fields(result.equivalence, result.m_units + result.n_units));
  report.fields.set("approximate", is_approximate(options));
  report.tables.push_back(std::move(table));
  if (!null.values.empty()) report.arrays.push_back(std::move(null));
  return report;
}

}  // namespace mmdkit

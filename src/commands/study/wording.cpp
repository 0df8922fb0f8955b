#include <fmt/core.h>

#include "base/text.hpp"
#include "commands/study/output.hpp"
#include "data/cohort/naming.hpp"

namespace mmdkit {
namespace {

std::string rate_text(const RejectionRate& rate) {
  return fmt::format("{:.1f}% ({:.1f} to {:.1f})", 100.0 * rate.share, 100.0 * rate.interval[0],
                     100.0 * rate.interval[1]);
}

std::string source_line(const std::vector<std::string>& sources) {
  if (sources.empty())
    return "Same source: neither group is large enough for two samples, so both come from the groups "
           "pooled.\n";
  return fmt::format("Same source: both samples come from {}{}.\n", join(sources, " or from "),
                     sources.size() > 1 ? ", in turn" : "");
}

NamedArray p_value_array(const char* name, const StudyResult& result, RejectionRate MethodRates::*which) {
  NamedArray array{name, {std::ssize(result.methods), std::ssize((result.methods.front().*which).p_values)}};
  for (const MethodRates& rates : result.methods)
    std::ranges::copy((rates.*which).p_values, std::back_inserter(array.values));
  return array;
}

}  // namespace

Report study_report(const Cohort& cohort, const StudyOptions& options, const StudyResult& result) {
  Table table{"study",
              {"method", "same_rejected", "same_low", "same_high", "different_rejected", "different_low",
               "different_high"}};
  std::vector<std::vector<std::string>> shown{{"method", "different sources (power)", "same source (level)"}};
  for (const auto& [method, same, different] : result.methods) {
    table.add_row({method, same.share, same.interval[0], same.interval[1], different.share,
                   different.interval[0], different.interval[1]});
    shown.push_back({method, rate_text(different), rate_text(same)});
  }
  const std::vector<std::string> sources = items_at(cohort.groups.levels, result.same_sources);

  Report report{.tables = {table}};
  report.summary = samples_line(cohort, result) +
                   fmt::format("\nRejected at level {} in {} with {} a side, and 95% intervals:\n",
                               options.alpha, count_of(options.repeats, "repetition"),
                               count_of(result.size, cohort.subjects.empty() ? "sample" : "subject")) +
                   aligned_text(shown) + '\n' + source_line(sources) +
                   "The subsamples overlap, so the intervals speak of these data and not of new ones.\n" +
                   design_lines(cohort, options);
  report.fields = sample_fields(cohort, result);
  report.fields.set_all({{"size", result.size},
                         {"repeats", options.repeats},
                         {"alpha", options.alpha},
                         {"same_sources", sources},
                         {"study", table.records()}});
  report.arrays = {p_value_array("same_p_values", result, &MethodRates::same),
                   p_value_array("different_p_values", result, &MethodRates::different)};
  return report;
}

}  // namespace mmdkit

#include <cmath>

#include "commands/screen/output.hpp"

namespace mmdkit {
namespace {

constexpr Index most_screen_lines = 20;

std::string sizes_line(const ScreenView& view) {
  const Cohort& cohort = view.cohort;
  const Index controls = cohort.group_rows(std::ssize(cohort.groups.levels) - 1).size();
  std::string line =
      fmt::format("{}; {}{}, {}\n", view.subject(), count_of(cohort.rows(), "sample"),
                  view.has_control ? fmt::format(" ({} in the control)", with_commas(controls)) : "",
                  count_of(cohort.values->columns(), "feature"));
  if (!view.has_sets()) return line;
  return line + fmt::format("Found {} of the sets' {} among the features.\n", with_commas(view.sets.found),
                            count_of(view.sets.members, "member"));
}

std::string screen_summary(const ScreenView& view) {
  std::string text = sizes_line(view) + '\n' + view.finding() + '\n';
  for (const std::string& remark : view.remarks()) text += remark + '\n';
  text +=
      '\n' + aligned_text(view.listing(most_screen_lines, fmt::format("MMD^2{}", within_phrase(view.cohort))),
                          std::ssize(view.name_header()));
  if (const Index hidden = view.result.tested - most_screen_lines; hidden > 0)
    text += fmt::format("  and {} more; --out or --json gives them all.\n", with_commas(hidden));
  text +=
      "\nThe share is the part of the variation that lies between the two groups, and z how many standard "
      "deviations\nthe statistic lies above its relabelings.\n";
  const KernelOptions& kernel = view.options.kernel;
  text += kernel_line(view.result.kernel, !kernel.bandwidth);
  if (traits(kernel.kind).has_bandwidth() && !view.result.kernel.bandwidth)
    text += "Each set takes its own median distance r as sigma.\n";
  return text + design_lines(view.cohort, view.options);
}

Value level_of(const Factor& factor, Index code) { return code < 0 ? Value() : Value(factor.levels[code]); }

/// `groups` is the factor whose levels were tested.
LongTable tests_table(const ScreenView& view, std::string name, const Factor& groups,
                      std::span<const ScreenTest> tests) {
  LongTable table{std::move(name),
                  {"group",
                   "set",
                   "each",
                   "m",
                   "n",
                   "d",
                   "mmd2",
                   "mmd2_biased",
                   "difference",
                   "share",
                   "statistic",
                   "z",
                   "permutations",
                   "exact",
                   "p_value",
                   "p_adjusted",
                   "p_competitive",
                   "reject",
                   "status",
                   "reason"}};
  if (view.has_sets()) table.header.insert(table.header.end(), {"members", "found", "bandwidth"});
  table.rows = std::ssize(tests);
  table.row = [view, &groups, tests](Index i) {
    const ScreenTest& test = tests[i];
    const bool ran = test.obstacle.empty();
    Value::List row{groups.levels[test.group],
                    view.has_sets() ? Value(view.sets.sets[test.set].name) : Value(),
                    level_of(view.cohort.parts, test.part),
                    test.m,
                    test.n,
                    test.d,
                    test.mmd2,
                    test.mmd2_biased,
                    test.difference,
                    test.share,
                    test.statistic,
                    test.z,
                    test.permutations,
                    test.exact,
                    test.p_value,
                    test.p_adjusted,
                    test.p_competitive,
                    std::isnan(test.p_value) ? Value() : Value(test.reject),
                    ran ? "ok" : "skipped",
                    ran ? Value() : Value(test.obstacle)};
    if (view.has_sets()) {
      const FeatureSet& set = view.sets.sets[test.set];
      row.insert(row.end(), {set.members, set.found, test.bandwidth});
    }
    return row;
  };
  return table;
}

}  // namespace

Draft screen_report(const ScreenView& view) {
  const ScreenResult& result = view.result;
  Draft report(Report{.summary = screen_summary(view)});
  report.long_tables.push_back(tests_table(view, "tests", view.cohort.groups, result.tests));
  Value decoys;
  if (result.decoys) {
    report.long_tables.push_back(tests_table(view, "decoys", view.cohort.decoys, result.decoys->tests));
    decoys = Record{{"tests", result.decoys->tested},
                    {"rejected", result.decoys->rejected},
                    {"failed", result.decoys->failed}};
  }
  const Record sets{
      {"count", view.sets.sets.size()}, {"members", view.sets.members}, {"found", view.sets.found}};
  report.fields = {{"against", view.cohort.groups.levels.back()},
                   {"d", view.cohort.values->columns()},
                   {"kernel", kernel_record(result.kernel)},
                   {"alpha", view.options.alpha},
                   {"approximate", is_approximate(view.options)},
                   {"discoveries", result.discoveries},
                   {"permutations_needed", result.permutations_needed},
                   {"decoys", decoys},
                   {"sets", view.has_sets() ? Value(sets) : Value()}};
  report.set_list("tests", report.long_tables.front().records());
  return report;
}

}  // namespace mmdkit

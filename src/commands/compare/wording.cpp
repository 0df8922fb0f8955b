#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "commands/common/margin_wording.hpp"
#include "commands/compare/output.hpp"

namespace mmdkit {
namespace {

/// More than this would not be read in a terminal.
constexpr Index most_groups_in_square = 10;
constexpr Index most_listed = 30;

struct Subject {
  const Cohort& cohort;
  const CompareOptions& options;
  const std::vector<Comparison>& list;

  [[nodiscard]] const std::vector<std::string>& groups() const { return cohort.groups.levels; }

  [[nodiscard]] std::string pair_text(const Comparison& pair) const {
    return groups()[pair.a] + " and " + group_name(cohort, pair.b);
  }
  [[nodiscard]] std::string measure() const { return fmt::format("MMD^2{}", within_phrase(cohort)); }
};

/// The statistics of all pairs, symmetric, with 0 on the diagonal and NaN where a pair was skipped.
std::vector<double> distance_square(const Subject& subject) {
  const Index size = std::ssize(subject.groups());
  std::vector<double> square(size * size, 0.0);
  for (const Comparison& pair : subject.list)
    square[pair.a * size + pair.b] = square[pair.b * size + pair.a] = pair.statistic;
  return square;
}

std::string square_text(const Subject& subject) {
  const std::vector<std::string>& groups = subject.groups();
  std::vector<std::vector<std::string>> rows(groups.size(), std::vector<std::string>(groups.size()));
  for (const Comparison& pair : subject.list) {
    rows[0][pair.a + 1] = groups[pair.a] + "  ";
    rows[pair.b][0] = groups[pair.b];
    rows[pair.b][pair.a + 1] = fmt::format("{} ({})", number_text(pair.difference), share_text(pair.share)) +
                               (pair.reject ? " *" : "  ");
  }
  return fmt::format(
      "{} for each pair, and the share of the variation that lies between the two (* they differ):\n{}",
      subject.measure(), aligned_text(rows));
}

std::string list_text(const Subject& subject) {
  const std::vector<const Comparison*> shown = largest_first(subject.list);
  std::vector<std::vector<std::string>> rows{
      {"group", "against", "samples", "share", subject.measure(), "p", "p adjusted"}};
  for (const Comparison* pair : std::span(shown).first(std::min<Index>(most_listed, std::ssize(shown)))) {
    rows.push_back({subject.groups()[pair->a], group_name(subject.cohort, pair->b), with_commas(pair->m),
                    share_text(pair->share), number_text(pair->difference), number_text(pair->p_value),
                    number_text(pair->p_adjusted), pair->reject ? "differ" : ""});
  }
  const Index hidden = std::ssize(shown) - most_listed;
  return "The share is the part of the variation that lies between the two groups.\n" +
         aligned_text(rows, 2) +
         (hidden > 0 ? fmt::format("  and {} more; --out or --json gives them all.\n", with_commas(hidden))
                     : "");
}

std::string verdict_text(const Subject& subject, const CompareResult& result) {
  if (!result.p_value) return verdict_line({});
  std::vector<std::string> alike;
  Index differing = 0;
  for (const Comparison& pair : subject.list) {
    if (pair.reject) ++differing;
    if (pair.obstacle.empty() && !pair.reject) alike.push_back(subject.pair_text(pair));
  }
  const Index tested = differing + std::ssize(alike);
  std::string text = fmt::format(
      "{} of {} {} a difference at level {} after {}. Overall p = {:.3g}.\n", with_commas(differing),
      count_of(tested, "comparison"), tested == 1 ? "shows" : "show", subject.options.alpha,
      subject.options.adjust == Adjust::holm ? "Holm's correction" : "the Benjamini-Hochberg correction",
      *result.p_value);
  if (differing == 0) return text + "No difference detected between any of the groups.\n";
  if (alike.empty()) return text;
  const Index hidden = std::max<Index>(0, std::ssize(alike) - most_listed);
  alike.resize(alike.size() - hidden);
  return text + fmt::format("No difference detected between: {}{}.\n", join(alike, "; "),
                            hidden > 0 ? fmt::format("; and {} more", with_commas(hidden)) : "");
}

std::string summary_text(const Subject& subject, const CompareResult& result) {
  const Cohort& cohort = subject.cohort;
  const bool square =
      subject.options.against == Against::all && std::ssize(subject.groups()) <= most_groups_in_square;
  std::string text =
      fmt::format("{}, {}, {}\n\n", count_of(std::ssize(subject.groups()), "group"),
                  count_of(cohort.rows(), "sample"), count_of(cohort.values->columns(), "feature"));
  text += (square ? square_text(subject) : list_text(subject)) + '\n' + verdict_text(subject, result);
  const auto skipped = std::count_if(subject.list.begin(), subject.list.end(),
                                     [](const Comparison& pair) { return !pair.obstacle.empty(); });
  if (skipped > 0)
    text += fmt::format("Skipped: {}, for the reasons in the warnings.\n", count_of(skipped, "comparison"));
  text += '\n' + kernel_line(result.kernel, !subject.options.kernel.bandwidth);
  if (subject.options.sweep)
    text += "Sweep: each p-value comes from a search over many bandwidths, and allows for it.\n";
  text += design_lines(cohort, subject.options);
  if (!subject.options.margin) return text;
  return text + '\n' + join(pooling_sentences(cohort, subject.options, result), "\n") + '\n';
}

Table comparisons_table(const Subject& subject, const std::vector<const Comparison*>& pairs) {
  Table table{"comparisons",
              {"a", "b", "m", "n", "mmd2", "mmd2_biased", "variance", "statistic", "permutations", "exact",
               "p_value", "p_adjusted", "reject", "status", "reason"}};
  if (subject.options.sweep) table.header.insert(table.header.end(), {"best_kernel", "best_bandwidth"});
  table.header.insert(table.header.end(), {"difference", "share", "share_upper"});
  const Record unjudged =
      margin_fields(subject.options.margin ? std::optional(Equivalence()) : std::nullopt, 0);
  for (const auto& [key, value] : unjudged.entries()) table.header.push_back(key);
  for (const Comparison* listed : pairs) {
    const Comparison& pair = *listed;
    const bool ran = pair.obstacle.empty();
    const bool tested = !std::isnan(pair.p_value);
    Value::List row{subject.groups()[pair.a],
                    group_name(subject.cohort, pair.b),
                    pair.m,
                    pair.n,
                    pair.mmd2,
                    pair.mmd2_biased,
                    pair.variance,
                    pair.statistic,
                    pair.permutations,
                    pair.exact,
                    pair.p_value,
                    pair.p_adjusted,
                    tested ? Value(pair.reject) : Value(),
                    ran ? "ok" : "skipped",
                    ran ? Value() : Value(pair.obstacle)};
    if (subject.options.sweep) {
      const KernelUsed best = pair.best.describe();
      row.insert(row.end(), {tested ? Value(best.name) : Value(), tested ? Value(best.bandwidth) : Value()});
    }
    row.insert(row.end(), {pair.difference, pair.share, pair.share_upper});
    const Record judged = margin_fields(pair.equivalence, pair.units);
    for (const auto& [key, value] : unjudged.entries()) row.push_back(judged[key]);
    table.add_row(std::move(row));
  }
  return table;
}

void add_distances(const Subject& subject, Report& report) {
  const Index size = std::ssize(subject.groups());
  const NamedArray& square =
      report.arrays.emplace_back(NamedArray{"distances", {size, size}, distance_square(subject)});
  Table& table = report.tables.emplace_back(Table{"distances", subject.groups()});
  table.header.insert(table.header.begin(), "group");
  for (Index a = 0; a < size; ++a) {
    Value::List row(square.values.begin() + a * size, square.values.begin() + (a + 1) * size);
    row.insert(row.begin(), subject.groups()[a]);
    table.add_row(std::move(row));
  }
}

/// One row for each comparison, filled up with NaN where it has fewer labelings.
void add_null_statistics(const std::vector<Comparison>& list, Report& report) {
  Index longest = 0;
  for (const Comparison& pair : list) longest = std::max<Index>(longest, std::ssize(pair.null_statistics));
  if (longest == 0) return;
  NamedArray& null = report.arrays.emplace_back(NamedArray{"null", {std::ssize(list), longest}});
  for (const Comparison& pair : list) {
    null.values.insert(null.values.end(), pair.null_statistics.begin(), pair.null_statistics.end());
    null.values.resize(null.values.size() + longest - pair.null_statistics.size(), not_a_number);
  }
}

}  // namespace

std::vector<const Comparison*> largest_first(const std::vector<Comparison>& list) {
  std::vector<const Comparison*> pairs;
  for (const Comparison& pair : list) {
    if (pair.obstacle.empty()) pairs.push_back(&pair);
  }
  // The estimate for a tiny group is noisy, so a pair that is not shown to differ must not lead.
  std::ranges::stable_sort(pairs, std::greater(), [](const Comparison* pair) {
    return std::pair(pair->reject, std::isnan(pair->difference) ? -HUGE_VAL : pair->difference);
  });
  return pairs;
}

Report compare_report(const Cohort& cohort, const CompareOptions& options, const CompareResult& result) {
  const Subject subject{cohort, options, result.comparisons};
  Report report{.summary = summary_text(subject, result)};
  std::vector<const Comparison*> as_made;
  std::vector<const Comparison*> as_shown = largest_first(subject.list);
  for (const Comparison& pair : subject.list) {
    as_made.push_back(&pair);
    if (!pair.obstacle.empty()) as_shown.push_back(&pair);
  }
  report.tables.push_back(comparisons_table(subject, as_shown));
  report.fields = {{"groups", subject.groups()},
                   {"d", cohort.values->columns()},
                   {"kernel", kernel_record(result.kernel)},
                   {"comparisons", comparisons_table(subject, as_made).records()},
                   {"p_value", result.p_value},
                   {"alpha", options.alpha},
                   {"approximate", is_approximate(options)},
                   {"reject", result.reject}};
  if (options.against == Against::all) add_distances(subject, report);
  add_null_statistics(result.comparisons, report);
  return report;
}

}  // namespace mmdkit

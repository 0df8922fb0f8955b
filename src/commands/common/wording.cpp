#include "commands/common/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "data/columns/dates.hpp"

namespace mmdkit {

std::string percent_text(double share) { return fmt::format("{:.3g}%", 100.0 * share); }

std::string share_text(std::optional<double> share) {
  if (!share || std::isnan(*share)) return "-";
  return fmt::format("{:.{}g}%", 100.0 * *share, std::abs(*share) < 0.1 ? 2 : 3);
}

std::string variation_phrase(const Cohort& cohort, double share) {
  const std::string part = share <= 0.0   ? "none"
                           : share < 1e-4 ? "under 0.01%"
                                          : "an estimated " + share_text(share);
  const bool spans_subjects = SubjectUse(cohort).paired && cohort.subjects.column != cohort.strata.column;
  return part + " of the variation" + (cohort.strata.empty() ? "" : " within strata") +
         (spans_subjects ? " (counting that between subjects)" : "");
}

SubjectUse::SubjectUse(const Cohort& cohort) {
  // The rows are sorted by group.
  std::vector<Index> last_group(cohort.subjects.levels.size(), -1);
  std::vector<Index> groups(last_group.size());
  for (std::size_t row = 0; row < cohort.subjects.codes.size(); ++row) {
    const Index subject = cohort.subjects.codes[row];
    const bool again =
        std::exchange(last_group[subject], cohort.groups.codes[row]) == cohort.groups.codes[row];
    replicated = replicated || again;
    if (!again && ++groups[subject] > 1) paired = true;
  }
  unpaired = std::ranges::count(groups, 1) > 0;
}

std::string_view within_phrase(const Cohort& cohort) {
  if (!cohort.strata.empty()) return " within strata";
  return SubjectUse(cohort).paired ? " within subjects" : "";
}

std::string size_lines(const Cohort& cohort, const Estimate& estimate, double alpha) {
  const std::string_view within = within_phrase(cohort);
  if (!estimate.difference)
    return fmt::format("The size of the difference{} could not be estimated.\n", within);
  std::string lines =
      estimate.share ? fmt::format("The groups account for {}.\n", variation_phrase(cohort, *estimate.share))
                     : "";
  if (estimate.share_upper)
    lines += fmt::format("With {} confidence it is at most {}.\n", percent_text(1.0 - alpha),
                         share_text(std::max(*estimate.share_upper, 0.0)));
  lines += fmt::format("Difference{}: MMD^2 = {}", within, number_text(estimate.difference));
  const auto interval = within.empty() ? estimate.interval : std::nullopt;
  if (interval) {
    lines += fmt::format(", with a {:g}% interval from {} to {}", 100.0 * (1.0 - alpha),
                         number_text(interval->front()), number_text(interval->back()));
  }
  const std::string remark = sign_remark(*estimate.difference, interval);
  return lines + ".\n" + (remark.empty() ? "" : remark + '\n');
}

std::string sign_remark(double estimate, const std::optional<std::array<double, 2>>& interval) {
  if (estimate >= 0.0) return "";
  std::string remark =
      "The estimate is unbiased, so it can be negative when the true difference is zero or small.";
  if (!interval || interval->back() >= 0.0) return remark;
  return remark +
         " No squared distance is below 0, so this interval only means that no difference shows: it holds "
         "when the samples differ, and is too narrow when they do not.";
}

Record estimate_fields(const Estimate& estimate) {
  return {
      {"mmd2", estimate.mmd2},   {"mmd2_biased", estimate.mmd2_biased}, {"difference", estimate.difference},
      {"share", estimate.share}, {"share_upper", estimate.share_upper}, {"statistic", estimate.statistic}};
}

std::string group_text(const Cohort& cohort, std::string_view name, Index rows, Index units) {
  const std::string subjects = cohort.subjects.empty() ? "" : " from " + count_of(units, "subject");
  return fmt::format("{} ({}{})", name, count_of(rows, "sample"), subjects);
}

std::string basis_text(const Verdict& verdict, std::string_view draws) {
  return (verdict.p_value <= verdict.smallest_p_value ? "the smallest possible with " : "from ") +
         (verdict.exact ? fmt::format("all {} labelings", with_commas(verdict.permutations + 1))
                        : count_of(verdict.permutations, draws));
}

std::string number_text(std::optional<double> number) {
  if (!number || std::isnan(*number)) return "-";
  const bool thousands = std::abs(*number) >= 999.5 && std::abs(*number) < 1e7;
  return thousands ? with_commas(std::llround(*number)) : fmt::format("{:.3g}", *number);
}

std::string aligned_text(const std::vector<std::vector<std::string>>& rows, Index name_columns) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (Index i = 0; i < std::ssize(row); ++i) {
      text += i < name_columns ? fmt::format("  {:<{}}", row[i], widths[i])
                               : fmt::format("  {:>{}}", row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string kernel_line(const KernelUsed& kernel, bool median) {
  std::string line = fmt::format("Kernel: {}, k = {}", kernel.name, kernel.formula);
  if (kernel.bandwidth)
    line += fmt::format(", sigma = {:.6g}{}", *kernel.bandwidth, median ? " (the median distance r)" : "");
  if (kernel.distance == Distance::euclidean) return line + ".\n";
  line += fmt::format("; r is the {} distance.\n", distance_titles[kernel.distance]);
  const auto kind = static_cast<KernelKind>(std::ranges::find(kernel_names.words, kernel.name) -
                                            kernel_names.words.begin());
  if (kernel_of({.kind = kind, .distance = kernel.distance}).gives_distances()) return line;
  return line +
         "With this distance the kernel may not be positive definite: the p-value holds, but a negative size "
         "need not be noise.\n";
}

Record kernel_record(const KernelUsed& kernel) {
  return {{"name", kernel.name}, {"bandwidth", kernel.bandwidth}, {"formula", kernel.formula}};
}

std::string samples_line(const Cohort& cohort, const SampleSizes& sizes) {
  return fmt::format("{} against {}, {}\n",
                     group_text(cohort, cohort.groups.levels[0], sizes.m, sizes.m_units),
                     group_text(cohort, cohort.groups.levels[1], sizes.n, sizes.n_units),
                     cohort.is_gram ? "from a precomputed matrix" : count_of(sizes.d, "feature"));
}

Record sample_fields(const Cohort& cohort, const SampleSizes& sizes) {
  Record fields{{"groups", cohort.groups.levels},
                {"m", sizes.m},
                {"n", sizes.n},
                {"d", cohort.is_gram ? Value() : Value(sizes.d)}};
  if (!cohort.subjects.empty()) fields.set("units", std::vector{sizes.m_units, sizes.n_units});
  return fields;
}

std::string landmarks_line(Index landmarks) {
  if (landmarks == 0) return "";
  return fmt::format("Approximate: the kernel is replaced by its projection on {}, in all figures.\n",
                     count_of(landmarks, "landmark"));
}

std::string ids_line(const Cohort& cohort) {
  const auto is_date = [](const std::string& id) {
    const DateReadings date = read_date(id);
    return date.day_first || date.month_first;
  };
  for (Index level = 0; cohort.names_samples() && level < std::ssize(cohort.groups.levels); ++level) {
    const Range rows = cohort.group_rows(level);
    std::vector<std::string> ids;
    for (Index row = rows.begin; row < rows.end && is_date(cohort.sample_name(row)); ++row)
      ids.push_back(cohort.sample_name(row));
    if (ids.empty() || std::ssize(ids) < rows.size()) continue;
    return fmt::format("Ids: the column of dates ({}) was taken as the ids, so the dates are not compared.\n",
                       quoted_list(ids, 1));
  }
  return "";
}

std::string design_lines(const Cohort& cohort, const PermutationOptions& options) {
  std::string lines = ids_line(cohort);
  if (!cohort.strata.empty()) {
    lines += fmt::format("Strata: the groups are compared within each \"{}\" ({}).\n", cohort.strata.column,
                         count_of(std::ssize(cohort.strata.levels), "level"));
  }
  if (!cohort.subjects.empty()) {
    lines += fmt::format("Subjects: the samples of one \"{}\" in one group count as one.\n",
                         cohort.subjects.column);
  }
  if (options.precision == Precision::float32) {
    lines +=
        "Approximate: kernel values are in single precision, good to about 6 digits; the test's level is "
        "exact.\n";
  }
  if (options.bins > 0) {
    lines += fmt::format(
        "Approximate: whole bins of rows were permuted (--bins {}); the statistic and the test's level are "
        "exact.\n",
        options.bins);
  }
  return lines + landmarks_line(options.landmarks);
}

bool is_approximate(const PermutationOptions& options) {
  return options.precision == Precision::float32 || options.bins > 0 || options.landmarks > 0;
}

std::string verdict_line(const Verdict& verdict) {
  if (!verdict.p_value) return "No test was made, since --permutations is 0.\n";

  return fmt::format("{} at level {}: p = {:.3g}, {}.\n",
                     verdict.reject.value_or(false) ? "The samples differ" : "No difference detected",
                     verdict.alpha, *verdict.p_value, basis_text(verdict));
}

Record verdict_fields(const Verdict& verdict) {
  return {{"permutations", verdict.permutations},
          {"exact", verdict.exact},
          {"p_value", verdict.p_value},
          {"alpha", verdict.alpha},
          {"reject", verdict.reject}};
}

}  // namespace mmdkit

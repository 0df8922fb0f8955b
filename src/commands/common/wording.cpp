#include "commands/common/wording.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"

namespace mmdkit {

std::string percent_text(double share) { return fmt::format("{:.3g}%", 100.0 * share); }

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
  return line + ".\n";
}

Record kernel_record(const KernelUsed& kernel) {
  return {{"name", kernel.name}, {"bandwidth", kernel.bandwidth}, {"formula", kernel.formula}};
}

std::string samples_line(const Cohort& cohort, const SampleSizes& sizes) {
  return fmt::format("{} against {}, {}\n",
                     group_text(cohort, cohort.groups.levels[0], sizes.m, sizes.m_units),
                     group_text(cohort, cohort.groups.levels[1], sizes.n, sizes.n_units),
                     cohort.is_gram ? "from a Gram matrix" : count_of(sizes.d, "feature"));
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

std::string design_lines(const Cohort& cohort, const PermutationOptions& options) {
  std::string lines;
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

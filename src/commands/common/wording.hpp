#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/cohort/cohort.hpp"
#include "mmdkit/test.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

/// Three significant digits, or "-" for what is not defined.
std::string number_text(std::optional<double> number);

/// "5%", "97.5%"
std::string percent_text(double share);

/// For a table: "4.2%", or "-" if it is not defined.
std::string share_text(std::optional<double> share);

/// "an estimated 4.2% of the variation within strata", or "none of the variation".
std::string variation_phrase(const Cohort& cohort, double share);

/// Whether some subject has rows in two groups, some in only one, and some several in one.
struct SubjectUse {
  explicit SubjectUse(const Cohort& cohort);

  bool paired = false;
  bool unpaired = false;
  bool replicated = false;
};

/// Where `difference` is taken: " within strata", " within subjects", or nothing if it is the plain MMD^2.
std::string_view within_phrase(const Cohort& cohort);

/// The share in words, and then the difference, with its interval if it has one.
std::string size_lines(const Cohort& cohort, const Estimate& estimate, double alpha);

/// What an estimate or an interval below zero means. Empty if neither is.
std::string sign_remark(double estimate, const std::optional<std::array<double, 2>>& interval);

/// The result's `mmd2`, `mmd2_biased`, `difference`, `share`, `share_upper` and `statistic`.
Record estimate_fields(const Estimate& estimate);

/// "Tumor (52 samples from 26 subjects)"
std::string group_text(const Cohort& cohort, std::string_view name, Index rows, Index units);

/// What a p-value rests on: "from 999 permutations", "the smallest possible with all 20 labelings".
std::string basis_text(const Verdict& verdict, std::string_view draws = "permutation");

/// Rows of cells as aligned lines. The first `name_columns` are set to the left, and the rest to the right.
std::string aligned_text(const std::vector<std::vector<std::string>>& rows, Index name_columns = 1);

/// "Kernel: gaussian, k = exp(-r^2 / (2 sigma^2)), sigma = 4.2 (the median distance r).\n"
std::string kernel_line(const KernelUsed& kernel, bool median);
/// The result's `kernel`.
Record kernel_record(const KernelUsed& kernel);

/// "Tumor (52 samples) against Normal (50 samples), 12,600 features\n"
std::string samples_line(const Cohort& cohort, const SampleSizes& sizes);
/// The result's `groups`, `m`, `n` and `d`, and with subjects `units`.
Record sample_fields(const Cohort& cohort, const SampleSizes& sizes);

/// That the kernel was approximated; nothing for 0 landmarks.
std::string landmarks_line(Index landmarks);
/// That dates name the samples, and so are no feature; nothing for other ids.
std::string ids_line(const Cohort& cohort);
/// A line for each of such ids, strata, subjects and an approximation, where they apply.
std::string design_lines(const Cohort& cohort, const PermutationOptions& options);
/// The result's `approximate`.
bool is_approximate(const PermutationOptions& options);

/// Whether the samples differ, with the p-value and what it rests on. It never says that they are the same.
std::string verdict_line(const Verdict& verdict);
/// The result's `permutations`, `exact`, `p_value`, `alpha` and `reject`.
Record verdict_fields(const Verdict& verdict);

}  // namespace mmdkit

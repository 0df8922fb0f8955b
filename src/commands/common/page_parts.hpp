#pragma once

#include <fmt/core.h>

#include "base/text.hpp"
#include "commands/common/wording.hpp"
#include "data/cohort/cohort.hpp"
#include "mmdkit/report.hpp"
#include "mmdkit/test.hpp"
#include "render/chart/plot.hpp"
#include "render/html/page.hpp"

/// Phrases and figures that several commands' pages share.
namespace mmdkit::html {

inline constexpr const char* mmd_reference =
    "Gretton, A., Borgwardt, K. M., Rasch, M. J., Schölkopf, B. and Smola, A. (2012). A kernel two-sample "
    "test. Journal of Machine Learning Research 13, 723–773.";

/// What the options did to the data before the analysis, in order.
std::string preparation_sentences(const Record& options);

std::string group_label(const Cohort& cohort, Index level);
/// "Tumor against Normal"
std::string two_groups_subject(const Cohort& cohort);
/// "MMD²", or "MMD² within strata".
std::string difference_name(const Cohort& cohort);

KeyNumber share_number(const Cohort& cohort, std::optional<double> share);

/// How the difference and the share were defined.
std::string size_sentence(const Cohort& cohort);

std::string distance_clause(Distance distance);

/// "Tumor and Normal differ, by an estimated 4% of the variation (MMD² = 0.07, p = 0.001)." `size` is the
/// first part of the brackets, if any.
std::string difference_finding(const Cohort& cohort, const Verdict& verdict, std::optional<double> share,
                               const std::string& size, bool p_is_bound = false);
/// That a test which does not reject proves nothing; that one which cannot reject says nothing.
std::vector<std::string> verdict_remarks(const Verdict& verdict);

/// `draws` names what the null distribution was made from, in the singular.
KeyNumber p_value_number(const Verdict& verdict, std::string_view draws = "permutation");
/// The two sample sizes, and the number of features.
std::vector<KeyNumber> size_numbers(const Cohort& cohort, const SampleSizes& sizes);

/// "We compared Tumor (52 samples) with Normal (50 samples) on 12,600 features"
std::string comparison_clause(const Cohort& cohort, const SampleSizes& sizes);
/// "Gaussian kernel k = exp(-r² / (2 σ²))"
std::string kernel_phrase(const KernelUsed& kernel);
/// With the bandwidth, and whether that is the median distance among the `rows`.
std::string kernel_sentence(const KernelUsed& kernel, bool median, Index rows);
/// On strata, subjects and precision. Empty if none applies.
std::string design_sentences(const Cohort& cohort, const PermutationOptions& options, bool has_kernel = true);
/// Empty if no test was made.
std::string permutation_sentence(const Verdict& verdict);

/// A histogram of a statistic's null distribution, with the observed value and the threshold.
Chart null_chart(std::span<const double> draws, const std::string& draws_name, const std::string& statistic,
                 double observed, std::optional<double> threshold);

}  // namespace mmdkit::html

#pragma once

#include "analyses/twosample/views/choice.hpp"
#include "commands/common/phrases.hpp"
#include "inference/corrections.hpp"
#include "mmdkit/test.hpp"

/// The parts of a document that several commands share. Each function adds all that belongs to its topic: the
/// result's keys, the summary's lines and the sentences of the methods.
namespace mmdkit {

inline constexpr const char* mmd_phrase = "the squared maximum mean discrepancy (MMD²; Gretton et al., 2012)";
inline constexpr const char* mmd_reference =
    "Gretton, A., Borgwardt, K. M., Rasch, M. J., Schölkopf, B. and Smola, A. (2012). A kernel two-sample "
    "test. Journal of Machine Learning Research 13, 723–773.";

inline constexpr const char* undetected_note =
    "Where no difference is detected, one may still exist: a small one needs many samples to be seen.";

inline constexpr const char* share_caption =
    "The share is the part of the variation that lies between the two groups.";

/// The subject, and the keys `groups`, `m`, `n` and `d`, with subjects `units`, and with strata `compared`.
void add_samples(Document& document, const Cohort& cohort, const SampleSizes& sizes);

/// "We compared Tumor (52 samples) with Normal (50 samples) on 12,600 features"
std::string comparison_clause(const Cohort& cohort, const SampleSizes& sizes);

/// "Gaussian kernel k = exp(−r² / (2 σ²)), where r is the Euclidean distance between two samples"
std::string kernel_phrase(const KernelUsed& kernel);
/// The summary's line on a kernel, and a note if the kernel may not be positive definite.
void add_kernel_setting(Document& document, const KernelUsed& kernel, bool is_median);
/// The setting, the key `kernel`, and the methods' sentence. A median is taken among so many `rows`, and
/// `within` says if only some of their pairs count: " of one stratum".
void add_kernel(Document& document, const KernelUsed& kernel, const KernelOptions& asked, Index rows,
                std::string_view within = "");
/// The `within` of a test of the cohort's two groups.
std::string_view median_within(const Cohort& cohort, const twosample::Views& views);
/// The key `bins`, and how the null was drawn if so many `bins` were permuted. Among many tests it is the
/// most.
void add_bins(Document& document, const PermutationOptions& options, Index bins);
void add_landmarks(Document& document, Index landmarks);

/// A line if dates name the samples, and so are no feature.
void add_ids(Document& document, const Cohort& cohort);
/// The ids, the strata, the subjects and any approximation.
void add_design(Document& document, const Cohort& cohort, const PermutationOptions& options,
                bool has_kernel = true);
/// The result's `approximate`.
bool is_approximate(const PermutationOptions& options);

/// The methods' definition of the difference and the share.
std::string share_method(const Cohort& cohort);
/// The key numbers of the share and the difference, and the estimate's keys.
void add_estimate(Document& document, const Cohort& cohort, const Estimate& estimate, double alpha);
/// The keys `mmd2`, `mmd2_biased`, `difference`, `share`, `share_upper` and `statistic`.
Record estimate_fields(const Estimate& estimate);
/// An estimate of MMD² as a key number, with any interval, and a note if it is below zero.
void add_mmd2(Document& document, std::string label, double estimate,
              const std::optional<std::array<double, 2>>& interval, double alpha);

/// The p-value as a key number, and the keys `permutations`, `exact`, `p_value`, `alpha` and `reject`.
/// `draws` names what the null distribution was made from, in the singular.
void add_p_value(Document& document, const Verdict& verdict, std::string_view draws = "permutation");
/// The p-value, the finding on two groups and the methods' sentence on permutations. The finding is "Tumor
/// and Normal differ, by an estimated 4% of the variation (p = 0.001)", and never that they are the same.
void add_verdict(Document& document, const Cohort& cohort, const Verdict& verdict,
                 std::optional<double> share, const std::optional<Equivalence>& equivalence = {},
                 bool p_is_bound = false);

/// The methods' sentence on tests that stop early and draw on. `test` names one of them.
void add_sequential_method(Document& document, const ManyTestOptions& options, std::string_view test);

/// "4 samples in each group, or 6 pairs": the least design that can reject at a level.
std::string least_design_text(const Cohort& cohort, double alpha);

/// Adds an array with a row for each item, unless all are empty. `row_of` is a member of an item, or a
/// function of one. NaN fills up the shorter rows.
template <typename Item, typename RowOf>
void add_stacked(Document& document, const char* name, const std::vector<Item>& items, RowOf row_of) {
  Index longest = 0;
  for (const Item& item : items) longest = std::max<Index>(longest, std::ssize(std::invoke(row_of, item)));
  if (longest == 0) return;
  NamedArray array{name, {std::ssize(items), longest}, std::vector(items.size() * longest, not_a_number)};
  for (Index i = 0; i < std::ssize(items); ++i)
    std::ranges::copy(std::invoke(row_of, items[i]), array.values.begin() + i * longest);
  document.arrays.push_back(std::move(array));
}

/// "No test was made, since --permutations is 0."
std::string untested_note();

/// The methods' sentences on what the resolved options did to the inputs before the analysis, in order.
std::string preparation_sentences(const Record& options, const Value& inputs);

}  // namespace mmdkit

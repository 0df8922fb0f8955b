#include "commands/common/parts.hpp"

#include <cmath>

#include "analyses/twosample/sums/pooled_rows.hpp"
#include "commands/common/compared_rows.hpp"
#include "data/cohort/grouping.hpp"
#include "data/columns/dates.hpp"
#include "engine/distance_sample.hpp"
#include "inference/p_value.hpp"

namespace mmdkit {
namespace {

std::string typeset(std::string formula) {
  for (const auto& [plain, set] :
       {std::pair{"r^2", "r²"}, {"sigma^2", "σ²"}, {"sigma", "σ"}, {"x.y", "x·y"}, {"-", "−"}}) {
    const std::size_t at = formula.find(plain);
    if (at != std::string::npos) formula.replace(at, std::string_view(plain).size(), set);
  }
  return formula;
}

KernelKind kind_of(const KernelUsed& kernel) {
  return static_cast<KernelKind>(std::ranges::find(kernel_names.words, kernel.name) -
                                 kernel_names.words.begin());
}

/// The rows of the two groups that lie in strata which hold both, within the cohort's parts if it has any.
std::array<Index, 2> compared_rows(const Cohort& cohort, const SampleSizes& sizes) {
  if (cohort.strata.empty()) return {sizes.m, sizes.n};
  const ComparedRows counts(cohort);
  std::array<Index, 2> rows{};
  for (Index part = cohort.parts.empty() ? -1 : 0; part < std::ssize(cohort.parts.levels); ++part)
    std::ranges::transform(rows, counts.of(0, 1, part), rows.begin(), std::plus());
  return rows;
}

/// "Tumor (52 samples from 26 subjects)", "Normal (8 samples, of which 4 count)"
std::string group_text(const Cohort& cohort, std::string_view name, const SampleSizes& sizes, int group) {
  const Index rows = group == 0 ? sizes.m : sizes.n;
  const Index compared = compared_rows(cohort, sizes)[group];
  return fmt::format(
      "{} ({}{}{})", name, count_of(rows, "sample"),
      cohort.subjects.empty() ? ""
                              : " from " + count_of(group == 0 ? sizes.m_units : sizes.n_units, "subject"),
      compared == rows
          ? ""
          : fmt::format(", of which {} count{}", with_commas(compared), compared == 1 ? "s" : ""));
}

void add_strata(Document& document, const Factor& strata, bool permutes, bool has_kernel) {
  const std::string levels = count_of(std::ssize(strata.levels), "level");
  document.settings.add("Strata: the groups are compared within each \"{}\" ({}).", strata.column, levels);
  document.methods.add("{} only within each level of “{}” ({}).",
                       permutes ? "Labels were permuted" : "The groups were compared",
                       short_name(strata.column), levels);
  if (strata.column.find(crossing_mark) != std::string::npos)
    document.methods.add("Each combination of those columns’ values was one level.");
  if (has_kernel && permutes)
    document.methods.add(
        "The kernel’s statistic was c′Uc, where c is the 0/1 label less its level’s mean, and U the kernel "
        "matrix after U-centring within levels, without its diagonal.");
}

void add_subjects(Document& document, const Cohort& cohort, bool permutes, bool has_kernel) {
  const SubjectUse use(cohort);
  const std::string subject = short_name(cohort.subjects.column);
  document.settings.add("Subjects: the samples of one \"{}\" in one group count as one.", subject);
  if (use.replicated) {
    document.methods.add("The samples of one “{}” in one group formed a unit{}.", subject,
                         has_kernel ? ", over which the kernel was averaged" : "");
    if (permutes && use.unpaired)
      document.methods.add(
          "Whole units were permuted{}.",
          has_kernel
              ? ", and the kernel’s statistic was studentised, which allows for unequal numbers of replicates"
              : "");
  }
  if (permutes && use.paired) {
    document.methods.add("The two {} of one “{}” were only swapped with each other.",
                         use.replicated ? "units" : "samples", subject);
  }
}

/// "999 permutations", "all 20 labelings"
std::string draws_text(const Verdict& verdict, std::string_view draws) {
  return verdict.exact ? fmt::format("all {} labelings", with_commas(verdict.permutations + 1))
                       : count_of(verdict.permutations, draws);
}

bool is_smallest_possible(const Verdict& verdict) { return verdict.p_value <= verdict.smallest_p_value; }

}  // namespace

void add_samples(Document& document, const Cohort& cohort, const SampleSizes& sizes) {
  document.subject =
      fmt::format("{} against {}, {}", group_text(cohort, cohort.groups.levels[0], sizes, 0),
                  group_text(cohort, cohort.groups.levels[1], sizes, 1), features_text(cohort));
  document.fields.set_all({{"groups", cohort.groups.levels},
                           {"m", sizes.m},
                           {"n", sizes.n},
                           {"d", cohort.is_gram ? Value() : Value(sizes.d)}});
  if (!cohort.subjects.empty()) document.fields.set("units", std::vector{sizes.m_units, sizes.n_units});
  if (cohort.strata.empty()) return;
  const auto [m, n] = compared_rows(cohort, sizes);
  document.fields.set("compared", std::vector{m, n});
  if (m + n < sizes.m + sizes.n)
    document.notes.add("Only the samples of a {} that holds both groups count.",
                       short_name(cohort.strata.column));
}

std::string comparison_clause(const Cohort& cohort, const SampleSizes& sizes) {
  return fmt::format("We compared {} with {} on {}", group_text(cohort, group_label(cohort, 0), sizes, 0),
                     group_text(cohort, group_label(cohort, 1), sizes, 1), features_text(cohort));
}

std::string kernel_phrase(const KernelUsed& kernel) {
  const KernelTraits& row = traits(kind_of(kernel));
  if (row.geometry == Geometry::given) return "precomputed kernel";
  std::string formula = fmt::format("{} kernel k = {}", row.title, typeset(kernel.formula));
  if (row.geometry != Geometry::squared_distance) return formula;
  return fmt::format("{}, where r is the {} distance between two samples", formula,
                     distance_titles[kernel.distance]);
}

void add_kernel_setting(Document& document, const KernelUsed& kernel, bool is_median) {
  std::string line = fmt::format("Kernel: {}, k = {}", kernel.name, kernel.formula);
  if (kernel.bandwidth)
    line += fmt::format(", sigma = {:.6g}{}", *kernel.bandwidth, is_median ? " (the median distance r)" : "");
  if (kernel.distance != Distance::euclidean) {
    line += fmt::format("; r is the {} distance", distance_titles[kernel.distance]);
    if (!kernel_of({.kind = kind_of(kernel), .distance = kernel.distance}).gives_distances())
      document.notes.add(
          "With this distance the {} kernel may not be positive definite: the p-value holds, but "
          "a negative size need not be noise.",
          kernel.name);
  }
  document.settings.push_back(line + '.');
}

void add_kernel(Document& document, const KernelUsed& kernel, const KernelOptions& asked, Index rows,
                std::string_view within) {
  add_kernel_setting(document, kernel, !asked.bandwidth);
  document.fields.set(
      "kernel", Record{{"name", kernel.name}, {"bandwidth", kernel.bandwidth}, {"formula", kernel.formula}});
  std::string sentence = "We used the " + kernel_phrase(kernel);
  if (kernel.bandwidth) sentence += fmt::format(", with σ = {:.6g}", *kernel.bandwidth);
  if (kernel.bandwidth && !asked.bandwidth) {
    sentence += fmt::format(", the median non-zero distance among the pooled samples{}", within);
    if (rows > median_rows)
      sentence += fmt::format(" ({} of them, drawn at random)", with_commas(median_rows));
  }
  document.methods.push_back(sentence + '.');
}

std::string_view median_within(const Cohort& cohort, const twosample::Views& views) {
  if (cohort.strata.empty() || !views.are_several()) return "";
  return twosample::large_strata(Design(two_samples(cohort))) > 1 ? " of one stratum" : "";
}

void add_bins(Document& document, const PermutationOptions& options, Index bins) {
  document.fields.set("bins", bins);
  if (bins == 0) return;
  document.settings.add(
      "{}: whole bins of samples were permuted ({}); the statistic and the test's level are exact.",
      options.bins > 0 ? "Approximate" : "Bins",
      options.bins > 0 ? option_text("bins", std::to_string(options.bins)) : with_commas(bins) + " of them");
  document.methods.add(
      "For the null distribution, the groups were cut at random into equal bins, at most {} in all, and "
      "whole bins were "
      "permuted while any samples left over kept their labels (Domingo-Enrich et al., 2025). This leaves the "
      "estimates and the level exact.",
      with_commas(bins));
  document.references.emplace_back(
      "Domingo-Enrich, C., Dwivedi, R. and Mackey, L. (2025). Cheap permutation testing. arXiv:2502.07672.");
}

void add_landmarks(Document& document, Index landmarks) {
  if (landmarks == 0) return;
  const std::string count = count_of(landmarks, "landmark");
  document.settings.add("Approximate: the kernel is replaced by its projection on {}, in all figures.",
                        count);
  document.methods.add(
      "The kernel was replaced by its Nyström approximation on {}, drawn from the pooled samples.", count);
}

void add_ids(Document& document, const Cohort& cohort) {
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
    return document.settings.add(
        "Ids: the column of dates ({}) was taken as the ids, so the dates are not compared.",
        quoted_list(ids, 1));
  }
}

void add_design(Document& document, const Cohort& cohort, const PermutationOptions& options,
                bool has_kernel) {
  const bool permutes = options.permutations > 0;
  add_ids(document, cohort);
  if (!cohort.strata.empty()) add_strata(document, cohort.strata, permutes, has_kernel);
  if (!cohort.subjects.empty()) add_subjects(document, cohort, permutes, has_kernel);
  if (options.precision == Precision::float32) {
    document.settings.add(
        "Approximate: kernel values are in single precision, good to about 6 digits; the test's level is "
        "exact.");
    document.methods.add("Kernel values were computed in single precision.");
  }
  add_landmarks(document, options.landmarks);
}

bool is_approximate(const PermutationOptions& options) {
  return options.precision == Precision::float32 || options.bins > 0 || options.landmarks > 0;
}

std::string share_method(const Cohort& cohort) {
  return fmt::format(
      "The groups’ share of the variation was D / (D + 2 V), where D is the unbiased estimate of {} and V "
      "the sum of the two groups’ variances in the kernel’s feature space{}.",
      difference_name(cohort), cohort.strata.empty() ? "" : ", pooled over the strata");
}

void add_estimate(Document& document, const Cohort& cohort, const Estimate& estimate, double alpha) {
  const std::string_view within = within_phrase(cohort);
  document.fields.set_all(estimate_fields(estimate));
  document.methods.push_back(share_method(cohort));
  if (estimate.share)
    document.numbers.push_back(share_number(cohort, *estimate.share, estimate.share_upper, alpha));
  add_mmd2(document, difference_name(cohort), estimate.difference.value_or(not_a_number),
           within.empty() ? estimate.interval : std::nullopt, alpha);
  if (!within.empty())
    document.numbers.push_back({"MMD² of all samples", number_text(estimate.mmd2),
                                "pooled, which ignores the design", NotIn::summary});
  if (!estimate.difference)
    document.notes.add("The size of the difference{} could not be estimated.", within);
}

Record estimate_fields(const Estimate& estimate) {
  return {
      {"mmd2", estimate.mmd2},   {"mmd2_biased", estimate.mmd2_biased}, {"difference", estimate.difference},
      {"share", estimate.share}, {"share_upper", estimate.share_upper}, {"statistic", estimate.statistic}};
}

void add_mmd2(Document& document, std::string label, double estimate,
              const std::optional<std::array<double, 2>>& interval, double alpha) {
  KeyNumber& number = document.numbers.emplace_back(KeyNumber{std::move(label), number_text(estimate)});
  if (interval) {
    number.detail = fmt::format("with a {} interval from {} to {}", percent_text(1.0 - alpha),
                                number_text(interval->front()), number_text(interval->back()));
  }
  if (!(estimate < 0.0)) return;
  document.notes.add(
      "The estimate is unbiased, so it can be negative when the true difference is zero or small.");
  if (interval && interval->back() < 0.0)
    document.notes.back() +=
        " No squared distance is below 0, so this interval only means that no difference shows: it holds "
        "when the samples differ, and is too narrow when they do not.";
}

void add_p_value(Document& document, const Verdict& verdict, std::string_view draws) {
  document.fields.set_all({{"permutations", verdict.permutations},
                           {"exact", verdict.exact},
                           {"p_value", verdict.p_value},
                           {"alpha", verdict.alpha},
                           {"reject", verdict.reject}});
  if (!verdict.p_value) return document.notes.push_back(untested_note());
  const std::string basis =
      fmt::format("{} {}; ", is_smallest_possible(verdict) ? "the smallest possible with" : "from",
                  draws_text(verdict, draws));
  document.numbers.push_back(
      {"p-value", number_text(verdict.p_value),
       fmt::format("{}level {}", verdict.permutations > 0 ? basis : "", verdict.alpha)});
}

void add_verdict(Document& document, const Cohort& cohort, const Verdict& verdict,
                 std::optional<double> share, const std::optional<Equivalence>& equivalence,
                 bool p_is_bound) {
  add_p_value(document, verdict);
  const std::string groups = group_label(cohort, 0) + " and " + group_label(cohort, 1);
  const std::string given = cohort.strata.empty() ? "" : ", allowing for " + short_name(cohort.strata.column);
  const std::string evidence =
      fmt::format("(p {} {})", p_is_bound ? "<=" : "=", number_text(verdict.p_value));
  std::string& finding = document.finding.emplace_back();
  if (!verdict.p_value) {
    finding = fmt::format("The difference between {} was measured but not tested.", groups);
  } else if (!verdict.reject) {
    const std::string size = share > 0.0 ? ", " + variation_phrase(cohort, share.value_or(0.0)) + ',' : "";
    finding = fmt::format("The difference between {}{} cannot be tested: there are too few {}s.", groups,
                          size, verdict.exact ? unit_noun(cohort) : "permutation");
    document.notes.add(
        "However large the difference, the p-value cannot go below {}. A test at level {} needs at least {}.",
        number_text(verdict.smallest_p_value), verdict.alpha,
        verdict.exact ? least_design_text(cohort, verdict.alpha)
                      : count_of(permutations_needed(verdict.alpha), "permutation"));
  } else if (*verdict.reject) {
    const std::string size = share > 0.0 ? ", by " + variation_phrase(cohort, share.value_or(0.0)) : "";
    finding = fmt::format("{} differ{}{} {}.", groups, given, size, evidence);
  } else {
    finding = fmt::format("No difference detected between {}{} {}.", groups, given, evidence);
    if (!equivalence || !equivalence->is_under()) document.notes.emplace_back(undetected_note);
  }
  if (!verdict.p_value || verdict.permutations == 0) return;
  document.methods.add(
      "The p-value was computed {} {}{}, and judged at the {} level.",
      verdict.exact ? "exactly, over" : "from", draws_text(verdict, "random permutation"),
      verdict.exact ? "" : " of the group labels, counting the observed labelling as one more",
      percent_text(verdict.alpha));
}

void add_sequential_method(Document& document, const ManyTestOptions& options, std::string_view test) {
  document.methods.add(
      "Each {} permuted the labels until {} permutations reached the observed statistic (Besag and Clifford, "
      "1991), {} {} times{}, or took all labelings where there were no more.",
      test, enough_reached_among_many, options.is_capped ? "at most" : "at first up to",
      with_commas(options.permutations),
      options.is_capped ? "" : " and then as often as the correction required");
  document.references.emplace_back(
      "Besag, J. and Clifford, P. (1991). Sequential Monte Carlo p-values. Biometrika 78, 301–304.");
}

std::string least_design_text(const Cohort& cohort, double alpha) {
  // A labeling's mirror image ties with it, so p is at least 2 over their number.
  Index each = 1;
  for (double labelings = 2.0; !rejects(2.0 / labelings, alpha); ++each)
    labelings *= 4.0 - 2.0 / static_cast<double>(each + 1);
  const auto pairs = static_cast<Index>(std::ceil(std::log2(2.0 / alpha)));
  return fmt::format("{} in each group{}, or {}", count_of(each, unit_noun(cohort)),
                     cohort.strata.empty() ? "" : " of one stratum", count_of(pairs, "matched pair"));
}

std::string untested_note() {
  return fmt::format("No test was made, since {} is 0.", option_text("permutations"));
}

}  // namespace mmdkit

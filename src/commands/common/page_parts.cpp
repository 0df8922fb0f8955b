#include "commands/common/page_parts.hpp"

#include "commands/option_set.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/grouping.hpp"
#include "engine/distance_sample.hpp"
#include "render/html/provenance.hpp"

namespace mmdkit::html {
namespace {

constexpr decltype(transform_names) transform_phrases{
    {"log2-transformed", "transformed to log(1 + x)", "scaled to counts per million within each sample",
     "scaled to counts per 10,000 within each sample", "replaced by their ranks within each sample",
     "quantile-normalised", "standardised for each feature over the pooled samples",
     "scaled to proportions within each sample", "transformed to centred log-ratios within each sample"}};

std::string typeset(std::string formula) {
  for (const auto& [plain, set] :
       {std::pair{"r^2", "r²"}, {"sigma^2", "σ²"}, {"sigma", "σ"}, {"x.y", "x·y"}, {"-", "−"}}) {
    const std::size_t at = formula.find(plain);
    if (at != std::string::npos) formula.replace(at, std::string_view(plain).size(), set);
  }
  return formula;
}

bool cannot_reject(const Verdict& verdict) { return verdict.smallest_p_value.value_or(0.0) > verdict.alpha; }

const KernelTraits& traits_of(const KernelUsed& kernel) {
  return *std::ranges::find(all_kernels, kernel.name, &KernelTraits::name);
}

}  // namespace

std::string preparation_sentences(const Record& options) {
  std::vector<std::string> sentences;
  const auto add = [&](const char* key, fmt::format_string<const std::string&> sentence) {
    const std::string text = text_at(options, key);
    if (!text.empty()) sentences.push_back(fmt::format(sentence, text));
  };
  add("where", "Only samples with {} were used.");
  add("replicates",
      "Of each subject’s samples in a group, {} were drawn at random; a subject with fewer was left out of "
      "that group.");
  add("features", "Only the features listed in {} were used.");
  add("categorical", "Categorical columns ({}) were coded as one 0/1 feature for each level.");
  const std::string missing = text_at(options, "missing");
  if (missing == "drop-features") sentences.emplace_back("Features with missing values were left out.");
  if (missing == "drop-samples") sentences.emplace_back("Samples with missing values were left out.");
  if (missing == "mean") sentences.emplace_back("Missing values were replaced by the feature's mean.");
  if (missing == "zero") sentences.emplace_back("Missing values were replaced by 0.");
  add("floor", "Values below {0} were raised to {0}.");
  std::vector<std::string> steps;
  for (const Value& name : options["transform"].as<Value::List>())
    steps.emplace_back(
        transform_phrases.words[read_choice("transform", name.as<std::string>(), transform_names.words)]);
  if (!steps.empty()) sentences.push_back(fmt::format("Values were {}.", join(steps, ", then ")));
  add("subset", "After any transforms, only the features listed in {} were kept.");
  add("top_variance", "The {} features of largest variance were kept, without regard to the groups.");
  add("pca", "The pooled samples were centred and projected on their first {} principal components.");
  return join(sentences, " ");
}

std::string group_label(const Cohort& cohort, Index level) {
  const std::string& name = cohort.groups.levels[level];
  // "0 and 1 differ" would be a riddle.
  const bool is_code =
      !cohort.groups.column.empty() && name.find_first_not_of("+-.0123456789") == std::string::npos;
  return short_name(is_code ? cohort.groups.column + " " + name : name);
}

std::string two_groups_subject(const Cohort& cohort) {
  return group_label(cohort, 0) + " against " + group_label(cohort, 1);
}

std::string difference_name(const Cohort& cohort) { return fmt::format("MMD²{}", within_phrase(cohort)); }

KeyNumber share_number(const Cohort& cohort, std::optional<double> share) {
  return {"Between the groups", share_text(share),
          cohort.strata.empty() ? "of the variation" : "of the variation within strata"};
}

std::string size_sentence(const Cohort& cohort) {
  return fmt::format(
      "The groups’ share of the variation was D / (D + 2 V), where D is the unbiased estimate of {} and V "
      "the sum of the two groups’ variances in the kernel’s feature space{}.",
      difference_name(cohort), cohort.strata.empty() ? "" : ", pooled over the strata");
}

std::string difference_finding(const Cohort& cohort, const Verdict& verdict, std::optional<double> share,
                               const std::string& size, bool p_is_bound) {
  const std::string groups = group_label(cohort, 0) + " and " + group_label(cohort, 1);
  const std::string within =
      cohort.strata.empty() ? "" : fmt::format(", allowing for {}", short_name(cohort.strata.column));
  std::vector<std::string> evidence{
      size, verdict.p_value ? (p_is_bound ? "p ≤ " : "p = ") + number_text(verdict.p_value) : ""};
  std::erase(evidence, "");
  const std::string brackets = evidence.empty() ? "" : fmt::format(" ({})", join(evidence, ", "));
  if (!verdict.reject)
    return fmt::format("The difference between {} was measured but not tested{}.", groups, brackets);
  if (cannot_reject(verdict)) {
    return fmt::format("There are too few {} to detect any difference between {}{}.",
                       verdict.exact ? "samples" : "permutations", groups, brackets);
  }
  const std::string part = share > 0.0 ? ", by " + variation_phrase(cohort, share.value_or(0.0)) : "";
  return *verdict.reject
             ? fmt::format("{} differ{}{}{}.", groups, within, part, brackets)
             : fmt::format("No difference was detected between {}{}{}.", groups, within, brackets);
}

std::vector<std::string> verdict_remarks(const Verdict& verdict) {
  if (verdict.reject.value_or(true)) return {};
  if (cannot_reject(verdict)) {
    return {fmt::format(
        "However large the difference, the p-value cannot go below {}, and the test’s level is {}.",
        number_text(verdict.smallest_p_value), verdict.alpha)};
  }
  return {
      "That does not show that the samples come from one distribution: a small difference needs many samples "
      "to be seen."};
}

KeyNumber p_value_number(const Verdict& verdict, std::string_view draws) {
  if (!verdict.p_value) return {"p-value", "–", "no test was made"};
  KeyNumber number{"p-value", number_text(verdict.p_value), fmt::format("level {}", verdict.alpha)};
  if (verdict.permutations == 0) return number;
  number.detail = basis_text(verdict, draws);
  return number;
}

std::vector<KeyNumber> size_numbers(const Cohort& cohort, const SampleSizes& sizes) {
  const std::string subjects =
      fmt::format("from {} and {} subjects", with_commas(sizes.m_units), with_commas(sizes.n_units));
  return {{"Samples", with_commas(sizes.m) + " and " + with_commas(sizes.n),
           cohort.subjects.empty() ? "" : subjects},
          {"Features", with_commas(sizes.d)}};
}

std::string comparison_clause(const Cohort& cohort, const SampleSizes& sizes) {
  return fmt::format(
      "We compared {} with {} on {}", group_text(cohort, group_label(cohort, 0), sizes.m, sizes.m_units),
      group_text(cohort, group_label(cohort, 1), sizes.n, sizes.n_units), count_of(sizes.d, "feature"));
}

std::string distance_clause(Distance distance) {
  return fmt::format(", where r is the {} distance between two samples", distance_titles[distance]);
}

std::string kernel_phrase(const KernelUsed& kernel) {
  const KernelTraits& row = traits_of(kernel);
  if (row.geometry == Geometry::given) return "precomputed kernel";
  return fmt::format("{} kernel k = {}", row.title, typeset(kernel.formula));
}

std::string kernel_sentence(const KernelUsed& kernel, bool median, Index rows) {
  std::string sentence = "We used the " + kernel_phrase(kernel);
  if (traits_of(kernel).geometry == Geometry::squared_distance) sentence += distance_clause(kernel.distance);
  if (kernel.bandwidth) sentence += fmt::format(", with σ = {:.6g}", *kernel.bandwidth);
  if (kernel.bandwidth && median) {
    sentence += ", the median non-zero distance among the pooled samples";
    if (rows > median_rows)
      sentence += fmt::format(" ({} of them, drawn at random)", with_commas(median_rows));
  }
  return sentence + '.';
}

std::string design_sentences(const Cohort& cohort, const PermutationOptions& options, bool has_kernel) {
  std::vector<std::string> sentences;
  const bool permutes = options.permutations > 0;
  if (!cohort.strata.empty()) {
    sentences.push_back(fmt::format("{} only within each level of “{}” ({}).",
                                    permutes ? "Labels were permuted" : "The groups were compared",
                                    short_name(cohort.strata.column),
                                    count_of(std::ssize(cohort.strata.levels), "level")));
    if (cohort.strata.column.find(crossing_mark) != std::string::npos)
      sentences.emplace_back("Each combination of those columns’ values was one level.");
    if (has_kernel && permutes)
      sentences.emplace_back(
          "The statistic was c′Kc / (c′c)², where K is the kernel matrix and c the 0/1 label less its "
          "level’s mean.");
  }
  const SubjectUse subjects(cohort);
  const std::string subject = short_name(cohort.subjects.column);
  if (subjects.replicated) {
    sentences.push_back(fmt::format("The samples of one “{}” in one group formed a unit{}.", subject,
                                    has_kernel ? ", over which the kernel was averaged" : ""));
    if (permutes && subjects.unpaired) sentences.emplace_back("Whole units were permuted.");
  }
  if (permutes && subjects.paired) {
    sentences.push_back(fmt::format("The two {} of one “{}” were only swapped with each other.",
                                    subjects.replicated ? "units" : "samples", subject));
  }
  if (options.precision == Precision::float32)
    sentences.emplace_back("Kernel values were computed in single precision.");
  if (options.bins > 0 && permutes) {
    sentences.push_back(
        fmt::format("Each group was cut at random into bins of ⌊N / {}⌋ of the N samples compared, and whole "
                    "bins were permuted.",
                    options.bins));
  }
  if (options.landmarks > 0) {
    sentences.push_back(
        fmt::format("The kernel was replaced by its Nyström approximation on {}, drawn at random from the "
                    "pooled samples.",
                    count_of(options.landmarks, "landmark")));
  }
  return join(sentences, " ");
}

std::string permutation_sentence(const Verdict& verdict) {
  if (!verdict.p_value || verdict.permutations == 0) return "";
  const std::string basis =
      verdict.exact ? fmt::format("exactly, over all {} labelings", with_commas(verdict.permutations + 1))
                    : fmt::format("from {} of the group labels, counting the observed labelling as one more",
                                  count_of(verdict.permutations, "random permutation"));
  return fmt::format("The p-value was computed {}, and judged at the {} level.", basis,
                     percent_text(verdict.alpha));
}

Chart null_chart(std::span<const double> draws, const std::string& draws_name, const std::string& statistic,
                 double observed, std::optional<double> threshold) {
  // Any further out, and the observed value would squeeze the histogram into a line.
  constexpr double reach = 6.0;
  const Extent range = extent_of(draws);
  const bool near =
      range.is_point() ||
      Extent{range.low - reach * range.width(), range.high + reach * range.width()}.contains(observed);
  Plot plot{.x = {statistic}, .y = {"Count", AxisKind::counts, {0.0}}};
  plot.series.push_back(
      {draws_name, Shape::histogram, Ink::grey, histogram(draws, range, bins_for(std::ssize(draws)))});
  if (threshold) plot.x_rules.push_back({"threshold", *threshold, Ink::red});
  plot.x_rules.push_back(
      {near ? "observed" : "observed: " + number_text(observed), observed, Ink::black, near});
  return draw(plot);
}

}  // namespace mmdkit::html


#include "commands/explain/output.hpp"

namespace mmdkit::html {
namespace {

constexpr Index most_features = 25;
constexpr Index rows_at_each_end = 5;

struct Explanation {
  const Cohort& cohort;
  const ExplainOptions& options;
  const ExplainResult& result;

  [[nodiscard]] Index differing() const {
    return std::ranges::count_if(result.features, &FeatureEffect::reject);
  }
  [[nodiscard]] std::span<const FeatureEffect> leading(Index count) const {
    return std::span(result.features).first(std::min(count, std::ssize(result.features)));
  }
  [[nodiscard]] std::span<const double> witness(Index level) const {
    const Range rows = cohort.group_rows(level);
    return std::span(result.witness).subspan(rows.begin, rows.size());
  }
  [[nodiscard]] std::string group(Index level) const { return group_label(cohort, level); }
  [[nodiscard]] std::string error_rate() const {
    return options.adjust == FeatureAdjust::bh ? "false discovery rate" : "family-wise error rate";
  }
};

std::string finding(const Explanation& subject) {
  std::string sentence =
      difference_finding(subject.cohort, subject.result.overall, subject.result.overall.share, "");
  if (!subject.result.overall.p_value || subject.result.features.size() < 2) return sentence;
  sentence.pop_back();
  const Index differing = subject.differing();
  const std::string all = with_commas(std::ssize(subject.result.features));
  if (differing == 0)
    return fmt::format("{}; none of the {} features is significant by itself.", sentence, all);
  const auto first = std::ranges::find_if(subject.result.features, &FeatureEffect::reject);
  const std::string name = short_name(subject.cohort.feature_name(first->feature));
  const std::string which = subject.cohort.features.empty() ? "feature " + name : name;
  return differing == 1
             ? fmt::format("{}; of {} features, only {} is significant by itself.", sentence, all, which)
             : fmt::format("{}; {} of {} features are significant by themselves, led by {}.", sentence,
                           with_commas(differing), all, which);
}

std::string witness_meaning(const Explanation& subject) {
  return fmt::format(
      "The witness is above 0 where samples of {} are denser, and below 0 where those of {} are.",
      subject.group(0), subject.group(1));
}

Figure witness_histograms(const Explanation& subject) {
  Plot plot{
      .x = {"Witness"}, .y = {"Share of the group (%)", AxisKind::linear, {0.0}}, .x_rules = {{"", 0.0}}};
  const Index bins = bins_for(std::min(subject.result.overall.m, subject.result.overall.n));
  for (const Index level : {0, 1}) {
    const std::span<const double> values = subject.witness(level);
    plot.series.push_back({subject.group(level), Shape::histogram, nth_ink(level),
                           histogram(values, extent_of(subject.result.witness), bins,
                                     100.0 / static_cast<double>(values.size()))});
  }
  return {"witness",
          "Which samples make the difference",
          {draw(plot)},
          witness_meaning(subject) +
              " A sample counts towards its own value, so even like groups lie a little apart."};
}

Figure witness_curve(const Cohort& cohort, const std::vector<Point>& points) {
  Series curve{"witness", Shape::line, Ink::blue, points};
  std::ranges::sort(curve.points, {}, &Point::x);
  const std::string name = cohort.features.empty() ? "Value" : cohort.feature_name(0);
  return {
      "witness_curve",
      "Where the groups differ",
      {draw({.x = {name}, .y = {"Witness"}, .series = {curve}, .y_rules = {{"", 0.0}}})},
      fmt::format("The witness at {}, joined by straight lines.", count_of(std::ssize(points), "sample"))};
}

Figure p_value_histogram(const Explanation& subject) {
  constexpr Index bins = 20;
  std::vector<double> p_values;
  // A p-value on the edge of two bins, such as 0.05, belongs to the lower one.
  for (const FeatureEffect& effect : subject.result.features) p_values.push_back(effect.p_value - 1e-12);
  const Plot plot{
      .x = {"p-value of the feature", AxisKind::linear, {0.0, 1.0}},
      .y = {"Features", AxisKind::counts, {0.0}},
      .series = {{"features", Shape::histogram, Ink::grey, histogram(p_values, {0.0, 1.0}, bins)}},
      .y_rules = {{"if none differed", static_cast<double>(p_values.size()) / bins, Ink::red}}};
  return {"p_values",
          "How many features differ",
          {draw(plot)},
          "The p-values before adjustment. Features that differ pile up on the left."};
}

Figure features_figure(const Explanation& subject, bool wide) {
  Plot plot{.x = {difference_name(subject.cohort) + " of the feature alone", AxisKind::linear, {0.0}},
            .y = {"", AxisKind::names},
            .width = wide ? full_width : half_width};
  for (const Index level : {0, 1})
    plot.series.push_back({"mean higher in " + subject.group(level), Shape::dots, nth_ink(level)});
  for (const FeatureEffect& effect : subject.leading(most_features)) {
    plot.series[effect.mean_difference >= 0.0 ? 0 : 1].points.push_back(
        {.x = effect.difference, .y = static_cast<double>(plot.y.names.size()), .hollow = !effect.reject});
    plot.y.names.push_back(subject.cohort.feature_name(effect.feature));
  }
  return {
      "features",
      "The features that differ most",
      {draw(plot)},
      fmt::format(
          "Filled points are significant at a {} of {}. A feature can also differ in spread or shape alone.",
          subject.error_rate(), percent_text(subject.options.alpha)),
      wide};
}

Listing features_listing(const Explanation& subject) {
  Listing listing{"The leading features",
                  "features.tsv",
                  std::ssize(subject.result.features),
                  1,
                  {"Feature", "Share", difference_name(subject.cohort), "Difference of the means", "p",
                   "p adjusted", ""}};
  for (const FeatureEffect& effect : subject.leading(most_features)) {
    listing.rows.push_back({subject.cohort.feature_name(effect.feature), share_text(effect.share),
                            number_text(effect.difference), number_text(effect.mean_difference),
                            number_text(effect.p_value), number_text(effect.p_adjusted),
                            effect.reject ? "significant" : ""});
  }
  return listing;
}

Listing samples_listing(const Explanation& subject) {
  const std::vector<double>& witness = subject.result.witness;

  Listing listing{"The samples at the two ends of the witness",
                  "witness.tsv",
                  std::ssize(witness),
                  2,
                  {"Sample", "Group", "Witness"}};
  for (const Index row : witness_extremes(subject.result, rows_at_each_end)) {
    listing.rows.push_back({subject.cohort.sample_name(row), subject.group(subject.cohort.groups.codes[row]),
                            number_text(witness[row])});
  }
  return listing;
}

Listing selection_listing(const Cohort& cohort, const Selection& selection) {
  Listing listing{
      "The features selected together", "elimination.tsv", std::ssize(selection.kept), 1, {"Feature"}};
  for (const Index feature : selection.kept) {
    if (!listing.full()) listing.rows.push_back({cohort.feature_name(feature)});
  }
  return listing;
}

std::vector<std::string> methods(const Explanation& subject) {
  const auto& [cohort, options, result] = subject;
  std::vector<std::string> sentences{
      comparison_clause(cohort, result.overall) +
          " by the squared maximum mean discrepancy (MMD²; Gretton et al., 2012).",
      kernel_sentence(result.overall.kernel, !options.kernel.bandwidth, cohort.rows()), size_sentence(cohort),
      design_sentences(cohort, options), permutation_sentence(result.overall)};
  sentences.emplace_back(
      "The witness function of a sample was its mean kernel value with the first group less that with the "
      "second.");
  if (!result.features.empty()) {
    sentences.push_back(
        fmt::format("Each feature was also scored by its own one-dimensional MMD²{}.",
                    result.overall.kernel.bandwidth ? ", with its own median bandwidth" : ""));
    if (result.overall.p_value) {
      sentences.push_back(
          fmt::format("The features’ permutation p-values were adjusted by {}, to hold the {} at {}.",
                      options.adjust == FeatureAdjust::bh
                          ? "the Benjamini–Hochberg procedure"
                          : "the permutation distribution of the largest standardised statistic",
                      subject.error_rate(), percent_text(options.alpha)));
    }
  }
  if (result.selection) {
    sentences.push_back(
        fmt::format("We selected {} by backward elimination, dropping in each round those whose removal left "
                    "the largest MMD².",
                    count_of(std::ssize(result.selection->kept), "feature")));
  }
  return sentences;
}

}  // namespace

Page explain_page(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result,
                  const std::vector<Point>& curve) {
  const Explanation subject{cohort, options, result};
  const TestResult& overall = result.overall;
  Page page{two_groups_subject(cohort), finding(subject), verdict_remarks(overall),
            size_numbers(cohort, overall)};
  if (overall.p_value && !result.features.empty()) {
    page.numbers.back().detail = with_commas(subject.differing()) + " significant";
  }
  page.numbers.insert(page.numbers.begin(),
                      {share_number(cohort, overall.share),
                       {difference_name(cohort), number_text(overall.difference), "of all features together"},
                       p_value_number(overall)});

  page.figures = {witness_histograms(subject)};
  const bool many = std::ssize(result.features) > 2 * most_features && overall.p_value;
  if (many) page.figures.push_back(p_value_histogram(subject));
  if (result.features.size() == 1) page.figures.push_back(witness_curve(cohort, curve));
  if (result.features.size() > 1) page.figures.push_back(features_figure(subject, many));

  if (result.selection) page.listings = {selection_listing(cohort, *result.selection)};
  page.listings.insert(page.listings.end(), {features_listing(subject), samples_listing(subject)});
  page.methods = methods(subject);
  page.references = {mmd_reference};
  return page;
}

}  // namespace mmdkit::html

#include <cmath>

#include "commands/common/margin_wording.hpp"
#include "commands/compare/output.hpp"
#include "render/chart/heat_map.hpp"

namespace mmdkit::html {
namespace {

struct Ranking {
  [[nodiscard]] Index groups() const { return std::ssize(cohort.groups.levels); }
  [[nodiscard]] std::string name(Index level) const {
    return level == rest_of_groups ? "the rest" : group_label(cohort, level);
  }
  [[nodiscard]] std::span<Comparison const* const> leading() const {
    return std::span(pairs).first(std::min(Listing::most_rows, std::ssize(pairs)));
  }
  [[nodiscard]] std::string correction() const {
    return options.adjust == Adjust::holm ? "Holm’s correction" : "the Benjamini–Hochberg correction";
  }

  const Cohort& cohort;
  const CompareOptions& options;
  std::vector<const Comparison*> pairs;
  Index differing = 0;
};

std::string finding(const Ranking& ranking, const CompareResult& result) {
  const Index tested = std::ssize(ranking.pairs);
  if (tested == 0) return "None of the comparisons could be made.";
  const Comparison& first = *ranking.pairs.front();
  const std::string size =
      std::isnan(first.share) ? "" : ", at " + variation_phrase(ranking.cohort, first.share);
  const std::string largest = fmt::format("the largest difference is between {} and {}{}",
                                          ranking.name(first.a), ranking.name(first.b), size);
  if (!result.p_value) return fmt::format("No test was made; {}.", largest);
  if (ranking.differing == 0) {
    return fmt::format("No difference was detected among the {} groups (p = {}).",
                       with_commas(ranking.groups()), number_text(result.p_value));
  }
  if (tested == 1)
    return fmt::format("{} and {} differ{} (p = {}).", ranking.name(first.a), ranking.name(first.b), size,
                       number_text(result.p_value));
  return fmt::format("The groups differ in {} {} comparisons; {}.",
                     ranking.differing == tested ? "all" : with_commas(ranking.differing) + " of",
                     with_commas(tested), largest);
}

Figure heat_figure(const Ranking& ranking) {
  const Index size = ranking.groups();
  Matrix distances(size, size);
  std::ranges::fill(distances.values(), not_a_number);
  std::vector<bool> differs(size * size);
  for (const Comparison* pair : ranking.pairs) {
    distances(pair->a, pair->b) = distances(pair->b, pair->a) = pair->difference;
    differs[pair->a * size + pair->b] = differs[pair->b * size + pair->a] = pair->reject;
  }
  const Dendrogram tree = cluster(distances.view());
  const bool marks = size <= most_heat_cells;
  HeatMap map{.values = {difference_name(ranking.cohort), AxisKind::linear, {0.0}},
              .mark_name = "the pair differs",
              .tree = tree};
  for (const Index level : tree.order) map.row_names.push_back(ranking.cohort.groups.levels[level]);
  map.column_names = map.row_names;
  map.row_title = map.column_title = short_name(ranking.cohort.groups.column);
  map.cell = [&](Index i, Index j) {
    return HeatCell{distances(tree.order[i], tree.order[j]),
                    marks && differs[tree.order[i] * size + tree.order[j]]};
  };
  std::string caption =
      "Darker pairs differ more. The tree joins similar groups first (average linkage). Blank cells were not "
      "compared.";
  if (size > most_named_cells) caption += " There are too many groups to name; distances.tsv has them all.";
  if (!marks) caption += " Each cell is the mean over a block of neighbouring groups.";
  return {"distances", "How far apart the groups are", {draw(map)}, caption, true};
}

Figure reference_figure(const Ranking& ranking) {
  const std::string reference = ranking.name(ranking.pairs[0]->b);
  Plot plot{.x = {difference_name(ranking.cohort) + " against " + reference, AxisKind::linear, {0.0}},
            .y = {"", AxisKind::names},
            .width = full_width};
  const bool pooled = within_phrase(ranking.cohort).empty();
  Series dots;
  for (const Comparison* pair : ranking.leading()) {
    // The variance is that of the pooled estimate, which with strata or pairs is not the difference.
    const double error = pooled ? std::sqrt(pair->variance) : not_a_number;
    dots.points.push_back({pair->difference, static_cast<double>(plot.y.names.size()),
                           pair->difference - error, pair->difference + error, !pair->reject});
    plot.y.names.push_back(ranking.name(pair->a));
  }
  plot.series = {dots};
  std::string caption = fmt::format("Filled points differ significantly after {}.", ranking.correction());
  if (pooled) caption += " Lines span one standard error either way.";
  if (ranking.leading().size() < ranking.pairs.size())
    caption += fmt::format(" The {} largest are shown.", Listing::most_rows);
  return {"groups", "Each group against " + reference, {draw(plot)}, caption, true};
}

Listing pairs_listing(const Ranking& ranking, const CompareResult& result) {
  Listing listing{
      "The comparisons, those that differ most first",
      "comparisons.tsv",
      std::ssize(result.comparisons),
      2,
      {"Group", "Against", "Samples", "Share", difference_name(ranking.cohort), "p", "p adjusted", ""}};
  for (const Comparison* pair : ranking.leading()) {
    listing.rows.push_back({ranking.name(pair->a), ranking.name(pair->b),
                            with_commas(pair->m) + " and " + with_commas(pair->n), share_text(pair->share),
                            number_text(pair->difference), number_text(pair->p_value),
                            number_text(pair->p_adjusted), pair->reject ? "differ" : ""});
  }
  return listing;
}

std::vector<std::string> methods(const Ranking& ranking, const CompareResult& result) {
  const CompareOptions& options = ranking.options;
  const std::string scheme = options.against == Against::all ? "pair by pair"
                             : options.against == Against::rest
                                 ? "each against all the others together"
                                 : "each against " + short_name(options.reference);
  std::vector<std::string> sentences{
      fmt::format("We compared {} groups ({}, {}), {}, by the squared maximum mean discrepancy (MMD²; "
                  "Gretton et al., 2012).",
                  with_commas(ranking.groups()), count_of(ranking.cohort.rows(), "sample"),
                  count_of(ranking.cohort.values->columns(), "feature"), scheme),
      kernel_sentence(result.kernel, !options.kernel.bandwidth, ranking.cohort.rows()),
      "The same kernel gave the size of each difference.",
      size_sentence(ranking.cohort),
      design_sentences(ranking.cohort, options),
      margin_method(options.margin, options.alpha)};
  if (!result.p_value) return sentences;
  sentences.push_back(fmt::format(
      "Each p-value came from {} of the group labels{}{}.",
      count_of(options.permutations, "random permutation"),
      std::ranges::any_of(ranking.pairs, &Comparison::exact)
          ? ", or from all labelings where there were no more"
          : "",
      options.sweep ? ", with a search over a grid of bandwidths for which it was adjusted" : ""));
  sentences.push_back(
      fmt::format("The {} was held at {} by {}.",
                  options.adjust == Adjust::holm ? "family-wise error rate" : "false discovery rate",
                  percent_text(options.alpha), ranking.correction()));
  return sentences;
}

}  // namespace

Page compare_page(const Cohort& cohort, const CompareOptions& options, const CompareResult& result) {
  const Ranking ranking{cohort, options, largest_first(result.comparisons),
                        std::ranges::count_if(result.comparisons, &Comparison::reject)};
  const std::string column = cohort.groups.column.empty() ? "" : " by " + short_name(cohort.groups.column);
  Page page{count_of(ranking.groups(), "group") + column, finding(ranking, result),
            pooling_sentences(cohort, options, result)};
  if (result.p_value) {
    if (ranking.differing < std::ssize(ranking.pairs)) {
      page.remarks.emplace_back(
          "Where no difference was detected, one may still exist: a small difference needs many samples to "
          "be seen.");
    }
    page.numbers = {
        {"Comparisons that differ",
         fmt::format("{} of {}", with_commas(ranking.differing), with_commas(std::ssize(ranking.pairs))),
         fmt::format("at level {} after {}", options.alpha, ranking.correction())},
        {"Overall p-value", number_text(result.p_value), "for any difference: the smallest adjusted one"}};
  }
  page.numbers.insert(page.numbers.end(),
                      {{"Samples", with_commas(cohort.rows()), "in " + count_of(ranking.groups(), "group")},
                       {"Features", with_commas(cohort.values->columns())}});
  if (!ranking.pairs.empty())
    page.figures = {options.against == Against::all ? heat_figure(ranking) : reference_figure(ranking)};
  page.listings = {pairs_listing(ranking, result)};
  page.methods = methods(ranking, result);
  page.references = {mmd_reference};
  return page;
}

}  // namespace mmdkit::html

#include "commands/compare/document.hpp"

#include <cmath>

#include "commands/common/compared_rows.hpp"
#include "commands/common/figures.hpp"
#include "commands/common/margin.hpp"
#include "commands/common/views.hpp"
#include "commands/compare/groups.hpp"
#include "render/chart/heat_map.hpp"

namespace mmdkit::twosample {
namespace {

using namespace html;

/// A larger square, or a longer list, would not be read in a terminal.
constexpr Index most_groups_in_square = 10;
constexpr Index most_listed = 30;
constexpr Index most_dots = 40;

/// A finished run, with its comparisons in the order in which people are shown them.
struct Ranking {
  const Cohort& cohort;
  const CompareOptions& options;
  const CompareResult& result;
  /// The positions of the comparisons: those that differ, the others that ran, and then the skipped ones.
  std::vector<Index> order = indices({0, std::ssize(result.comparisons)});
  Index tested = std::ranges::count(result.comparisons, "", &Comparison::obstacle);
  Index differing = std::ranges::count_if(result.comparisons, &Comparison::differs);
  /// The comparisons that have a verdict.
  Index judged = std::ranges::count_if(result.comparisons,
                                       [](const Comparison& pair) { return pair.reject.has_value(); });

  [[nodiscard]] const Comparison& at(Index rank) const { return result.comparisons[order[rank]]; }
  [[nodiscard]] Index groups() const { return std::ssize(cohort.groups.levels); }
  [[nodiscard]] std::string name(Index level) const {
    return level == rest_of_groups ? "the rest" : group_label(cohort, level);
  }
  [[nodiscard]] const char* correction() const {
    return options.adjust == Adjust::holm ? "Holm's correction" : "the Benjamini-Hochberg correction";
  }
};

DataTable comparisons_table(const Cohort& cohort, const CompareOptions& options,
                            const CompareResult& result) {
  using Row = Comparison;
  TableOf<Row> table("comparisons", result.comparisons);
  table.add("a", "group", Kind::name, [&](const Row& pair) { return group_name(cohort, pair.a); });
  table.add("b", "against", Kind::name, [&](const Row& pair) { return group_name(cohort, pair.b); });
  table.add("m", &Row::m);
  table.add("n", &Row::n);
  const auto compared = [counts = std::make_shared<const ComparedRows>(cohort)](int side) {
    return [=](const Row& pair) { return counts->of(pair.a, pair.b)[side]; };
  };
  table.add("", "samples", Kind::count, compared(0));
  table.add("", "against", Kind::count, compared(1)).not_in = NotIn::summary;
  table.add("mmd2", &Row::mmd2);
  table.add("mmd2_biased", &Row::mmd2_biased);
  table.add("variance", &Row::variance);
  table.add("statistic", &Row::statistic);
  table.add("permutations", &Row::permutations);
  table.add("exact", &Row::exact);
  table.add("p_value", "p", Kind::p_value, &Row::p_value);
  table.add("p_adjusted", "p adjusted", Kind::p_value, &Row::p_adjusted);
  table.add("reject", "differ", Kind::mark, &Row::reject);
  table.add("status", [](const Row& pair) { return pair.obstacle.empty() ? "ok" : "skipped"; });
  table.add("reason", [](const Row& pair) { return pair.obstacle.empty() ? Value() : pair.obstacle; });
  if (options.sweep) {
    table.add("best_kernel",
              [](const Row& pair) { return pair.p_value ? pair.best.describe().name : Value(); });
    table.add("best_bandwidth",
              [](const Row& pair) { return pair.p_value ? pair.best.describe().bandwidth : std::nullopt; });
  }
  table.add("difference", difference_name(cohort), Kind::number, &Row::difference);
  table.add("share", "share", Kind::share, &Row::share);
  table.add("share_upper", &Row::share_upper);
  table.add("separability", &Row::separability);
  add_view_columns(table, cohort);
  table
      .add("", "most clearly", Kind::name,
           [&](const Row& pair) {
             return pair.differs() && !pair.views.empty() ? view_place(cohort, pair.views.front()) : "";
           })
      .not_in = NotIn::summary;
  if (!options.margin) return table;
  for (const char* key : {"equivalent", "margin_verdict", "samples_needed"}) {
    table.add(key, [key](const Row& pair) {
      return pair.equivalence ? margin_fields(*pair.equivalence, pair.m_units + pair.n_units)[key] : Value();
    });
  }
  return table;
}

/// The lower triangle of all pairs, with a row for each group but the first.
DataTable square_table(const Cohort& cohort, const CompareResult& result) {
  const std::vector<std::string>& groups = cohort.groups.levels;
  DataTable table("comparisons", std::ssize(groups) - 1);
  table.add("", "", Kind::name, [&groups](Index row) { return groups[row + 1]; });
  for (Index a = 0; a < table.rows(); ++a) {
    const auto entry = [&result, a](Index row) -> std::string {
      for (const Comparison& pair : result.comparisons) {
        if (pair.a == a && pair.b == row + 1)
          return fmt::format("{} ({}) {}", number_text(pair.difference), share_text(pair.share),
                             pair.differs()                 ? '*'
                             : pair.p_value && !pair.reject ? '?'
                                                            : ' ');
      }
      return "";
    };
    table.add("", groups[a] + "  ", Kind::number, entry);
  }
  return table;
}

std::string compare_finding(const Ranking& ranking) {
  if (ranking.tested == 0) return "None of the comparisons could be made.";
  const Comparison& first = ranking.at(0);
  const std::string pair = ranking.name(first.a) + " and " + ranking.name(first.b);
  const bool has_size =
      first.share > 0.0 && (!first.differs() || kernel_sees_it(first.views, ranking.options.alpha));
  const std::string size =
      has_size ? ", at " + variation_phrase(ranking.cohort, first.share.value_or(0.0)) : "";
  if (!ranking.result.p_value) return fmt::format("The largest difference is between {}{}.", pair, size);
  if (!ranking.result.reject) {
    return fmt::format(
        "The groups cannot be tested, since the p-values cannot go low enough for the correction; the "
        "largest difference is between {}{}.",
        pair, size);
  }
  if (ranking.differing == 0) {
    return ranking.judged == ranking.tested
               ? "No difference detected between any of the groups."
               : fmt::format("No difference detected in the {} that could be tested.",
                             count_of(ranking.judged, "comparison"));
  }
  if (ranking.tested == 1) return fmt::format("{} differ{}.", pair, size);
  const bool all_differ = ranking.differing == ranking.tested;
  return fmt::format("The groups differ in {} {} comparisons; {}the largest difference is between {}{}.",
                     all_differ ? "all" : with_commas(ranking.differing) + " of", with_commas(ranking.tested),
                     all_differ ? "" : "of those, ", pair, size);
}

void add_verdicts(Document& document, const Ranking& ranking) {
  const CompareOptions& options = ranking.options;
  if (!ranking.result.p_value)
    return document.notes.push_back(options.permutations == 0 ? untested_note() : "");
  document.numbers = {{"Comparisons that differ",
                       fmt::format("{} of {}", with_commas(ranking.differing), with_commas(ranking.tested)),
                       fmt::format("at level {} after {}", options.alpha, ranking.correction())},
                      {"Overall p-value", number_text(ranking.result.p_value),
                       "for any difference: the smallest adjusted one"}};
  std::vector<std::string> alike;
  std::vector<std::string> untestable;
  for (const Comparison& pair : ranking.result.comparisons) {
    if (pair.obstacle.empty() && !pair.differs())
      (pair.reject ? alike : untestable)
          .push_back(group_name(ranking.cohort, pair.a) + " and " + group_name(ranking.cohort, pair.b));
  }
  if (ranking.differing > 0 && !alike.empty())
    document.notes.add("No difference detected between: {}.", some_of(alike, most_listed));
  if (!untestable.empty()) {
    document.notes.add(
        "Cannot be tested: {}. To stand out among {}, a pair needs {} and at least {}.",
        some_of(untestable, most_listed), count_of(ranking.tested, "comparison"),
        count_of(permutations_needed(options.alpha, ranking.tested), "permutation"),
        least_design_text(ranking.cohort, options.alpha / static_cast<double>(ranking.tested)));
  }
  if (!alike.empty() && !options.margin) document.notes.emplace_back(undetected_note);
  const Comparison& first = ranking.at(0);
  if (first.differs())
    document.finding.push_back(where_sentence(ranking.cohort, first.views, options.alpha,
                                              ranking.name(first.a), ranking.name(first.b)));
  add_views_method(document, kinds_of(first.views));
  if (!first.views.empty() && !options.kernel.bandwidth && ranking.result.kernel.bandwidth)
    document.methods.add("Each test took as its σ the median distance among its own samples.");
  if (options.sweep) {
    document.methods.add(
        "Each p-value came from {} or more of the group labels, or from all labelings where there were no "
        "more, with a search over a grid of bandwidths for which it was adjusted.",
        count_of(options.permutations, "random permutation"));
  } else {
    add_sequential_method(document, options, "test");
  }
  document.methods.add("The {} was held at {} by {}.",
                       options.adjust == Adjust::holm ? "family-wise error rate" : "false discovery rate",
                       percent_text(options.alpha), ranking.correction());
}

/// Adds the roots of all pairs' differences as a symmetric matrix, with 0 on the diagonal and NaN for a
/// skipped pair.
void add_distances(Document& document, const std::vector<std::string>& groups, const CompareResult& result) {
  const Index size = std::ssize(groups);
  std::vector<double> square(size * size, 0.0);
  for (const Comparison& pair : result.comparisons)
    square[pair.a * size + pair.b] = square[pair.b * size + pair.a] =
        std::sqrt(std::max(pair.difference.value_or(not_a_number), 0.0));
  document.arrays.push_back({"distances", {size, size}, square});
  document.long_tables.push_back(matrix_table("distances", "group", groups, groups,
                                              [kept = std::move(square)](Index i) { return kept[i]; }));
}

Figure heat_figure(const Ranking& ranking) {
  const Index size = ranking.groups();
  Matrix distances(size, size);
  std::ranges::fill(distances.values(), not_a_number);
  std::vector<bool> differs(size * size);
  for (const Comparison& pair : ranking.result.comparisons) {
    distances(pair.a, pair.b) = distances(pair.b, pair.a) = pair.difference.value_or(not_a_number);
    differs[pair.a * size + pair.b] = differs[pair.b * size + pair.a] = pair.differs();
  }
  const Dendrogram tree = cluster(distances.view());
  const bool marks = size <= most_heat_entries;
  HeatMap map{.values = {difference_name(ranking.cohort), AxisKind::linear, {0.0}},
              .mark_name = "the pair differs",
              .tree = tree};
  for (const Index level : tree.order) map.row_names.push_back(ranking.cohort.groups.levels[level]);
  map.column_names = map.row_names;
  map.row_title = map.column_title = short_name(ranking.cohort.groups.column);
  map.entry = [&](Index i, Index j) {
    return HeatEntry{distances(tree.order[i], tree.order[j]),
                     marks && differs[tree.order[i] * size + tree.order[j]]};
  };
  std::string caption =
      "Darker pairs differ more. The tree joins similar groups first (average linkage). Blank cells were not "
      "compared.";
  if (size > most_named_entries) caption += " There are too many groups to name; distances.tsv has them all.";
  if (!marks) caption += " Each cell is the mean over a block of neighbouring groups.";
  std::vector<Chart> charts = add_strips(map, ranking.cohort, tree.order);
  charts.insert(charts.begin(), draw(map));
  return {"distances", "How far apart the groups are", charts, caption, true};
}

Figure reference_figure(const Ranking& ranking) {
  const std::string reference = ranking.name(ranking.at(0).b);
  Plot plot{.x = {difference_name(ranking.cohort) + " against " + reference, AxisKind::linear, {0.0}},
            .width = full_width};
  const bool pooled = within_phrase(ranking.cohort).empty();
  Series dots;
  for (Index rank = 0; rank < std::min(ranking.tested, most_dots); ++rank) {
    const Comparison& pair = ranking.at(rank);
    // The variance is that of the pooled estimate, which with strata or pairs is not the difference.
    const double error = pooled ? std::sqrt(pair.variance.value_or(not_a_number)) : not_a_number;
    const double size = pair.difference.value_or(not_a_number);
    dots.points.push_back(
        {size, plot.add_row(ranking.name(pair.a)), size - error, size + error, !pair.differs()});
  }
  plot.series = {dots};
  std::string caption = fmt::format("Filled points differ significantly after {}.", ranking.correction());
  if (pooled) caption += " Lines span one standard error either way.";
  if (ranking.tested > most_dots) caption += fmt::format(" The {} largest are shown.", most_dots);
  return {"groups", "Each group against " + reference, {draw(plot)}, caption, true};
}

}  // namespace

Document compare_document(const Cohort& cohort, const CompareOptions& options, const CompareResult& result) {
  Ranking ranking{cohort, options, result};
  // The estimate for a tiny group is noisy, so a pair that is not shown to differ must not lead.
  std::ranges::stable_sort(ranking.order, std::greater(), [&](Index i) {
    const Comparison& pair = result.comparisons[i];
    return std::tuple(pair.obstacle.empty(), pair.differs(), pair.difference.value_or(-HUGE_VAL));
  });
  const bool is_all_pairs = options.against == Against::all;
  const std::string against =
      options.against == Against::rest ? "all the others together" : short_name(options.reference);
  Document document;
  document.subject =
      fmt::format("{}{}, {}, {}", count_of(ranking.groups(), "group"),
                  cohort.groups.column.empty() ? "" : " by " + short_name(cohort.groups.column),
                  count_of(cohort.rows(), "sample"), features_text(cohort));
  document.finding = {compare_finding(ranking)};
  document.methods.add("We compared {}, {}, by {}.", document.subject,
                       is_all_pairs ? "pair by pair" : "each against " + against, mmd_phrase);
  document.fields = {{"groups", cohort.groups.levels}, {"d", cohort.values->columns()}};
  add_kernel(document, result.kernel, options.kernel, cohort.rows());
  if (options.sweep)
    document.settings.add("Sweep: each p-value comes from a search over many bandwidths, and allows for it.");
  document.methods.push_back("The same kernel gave the size of each difference. " + share_method(cohort));
  add_design(document, cohort, options);
  add_verdicts(document, ranking);
  add_bins(document, options, std::ranges::max_element(result.comparisons, {}, &Comparison::bins)->bins);
  if (const Index skipped = std::ssize(result.comparisons) - ranking.tested; skipped > 0)
    document.notes.add("Skipped: {}, for the reasons in the warnings.", count_of(skipped, "comparison"));
  add_pooling(document, cohort, options, result);

  const DataTable table = comparisons_table(cohort, options, result);
  const bool is_square = is_all_pairs && ranking.groups() <= most_groups_in_square;
  document.list(table);
  document.write(table.select(ranking.order));
  document.listings.push_back({"The comparisons, those that differ most first",
                               table.select({ranking.order.begin(), ranking.order.begin() + ranking.tested}),
                               is_square ? 0 : most_listed, share_caption});
  if (is_square) {
    document.listings.push_back(
        {difference_name(cohort) +
             " for each pair, and the share of the variation that lies between the two" +
             (!result.p_value                   ? ""
              : ranking.judged < ranking.tested ? " (* they differ; ? cannot be tested)"
                                                : " (* they differ)"),
         square_table(cohort, result), most_listed, "", /*page_rows=*/0});
  }
  document.fields.set_all({{"p_value", result.p_value},
                           {"alpha", options.alpha},
                           {"approximate", is_approximate(options)},
                           {"reject", result.reject}});
  if (result.equivalent) document.fields.set("equivalent", *result.equivalent);
  if (is_all_pairs) add_distances(document, cohort.groups.levels, result);
  if (!cohort.shown.empty()) document.write(groups_table(cohort));
  add_stacked(document, "null", result.comparisons, &Comparison::null_statistics);
  document.references.insert(document.references.begin(), mmd_reference);
  document.draw_figures = [is_all_pairs, ranking = std::move(ranking)]() -> std::vector<Figure> {
    if (ranking.tested == 0) return {};
    return {is_all_pairs ? heat_figure(ranking) : reference_figure(ranking)};
  };
  return document;
}

}  // namespace mmdkit::twosample

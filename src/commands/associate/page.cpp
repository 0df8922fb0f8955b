#include "commands/associate/output.hpp"
#include "commands/common/map_figure.hpp"

namespace mmdkit::html {
namespace {

constexpr Index most_colours = 8;
constexpr Index most_maps = 8;

Figure shares_figure(const Association& run) {
  Plot plot{.x = {"% of the variation", AxisKind::linear, {0.0}}, .y = {"", AxisKind::names}};
  plot.series = {{"R², alone", Shape::bars, Ink::grey}, {"share, given the rest", Shape::dots, Ink::blue}};
  for (Index term = 0; term < run.tested(); ++term) {
    const TermEffect& effect = run.result.terms[term];
    const auto place = static_cast<double>(term);
    plot.y.names.push_back(short_name(run.terms[term].name));
    plot.series[0].points.push_back({100.0 * effect.r2_alone, place});
    plot.series[1].points.push_back(
        {.x = 100.0 * effect.r2_adjusted, .y = place, .hollow = !effect.reject.value_or(false)});
  }
  return {
      "shares",
      "What each term explains",
      {draw(plot)},
      "A bar is what the term explains alone. Its dot is what remains beyond the other columns and beyond "
      "chance, and is hollow unless that is significant."};
}

/// The largest levels have a colour each.
Colouring level_colours(const Term& term, const Spread& spread) {
  std::vector<Index> order = indices({0, std::ssize(term.levels)});
  if (std::ssize(order) > most_colours) {
    std::ranges::stable_sort(order, std::greater(), [&](Index level) { return spread.units[level]; });
    order.resize(most_colours - 2);
  }
  Colouring colours{.of_row = [&term, order](Index row) {
    return std::ranges::find(order, static_cast<Index>(term.values[row])) - order.begin();
  }};
  for (const Index level : order)
    colours.names.push_back(short_name(term.name) + ": " + short_name(term.levels[level]));
  if (order.size() < term.levels.size()) colours.names.emplace_back("other levels");
  return colours;
}

/// By quarters, which are named by the cells that end them.
Colouring number_colours(const Term& term, const Factor& cells) {
  std::vector<double> ends;
  for (const double share : {0.25, 0.5, 0.75, 1.0}) ends.push_back(order_statistic(term.values, share));
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  Colouring colours{.of_row = [&term, ends](Index row) {
    return std::lower_bound(ends.begin(), ends.end() - 1, term.values[row]) - ends.begin();
  }};
  for (const double end : ends) {
    const Index row = std::ranges::find(term.values, end) - term.values.begin();
    const std::string text =
        term.type == AttributeType::date ? cells.levels[cells.codes[row]] : fmt::format("{:.6g}", end);
    colours.names.push_back(fmt::format("{} up to {}", short_name(term.name), text));
  }
  return colours;
}

std::vector<std::string> association_methods(const Association& run) {
  const Cohort& cohort = run.cohort;
  std::vector<std::string> columns;
  for (const Term& term : run.terms)
    columns.push_back(fmt::format("“{}” ({}{})", short_name(term.name), term.is_tested ? "" : "covariate; ",
                                  term_reading(run, term)));
  std::vector<std::string> sentences{
      fmt::format(
          "We split the variation of {} in a kernel’s feature space among {}, as in PERMANOVA with marginal "
          "terms (McArdle and Anderson, 2001).",
          count_of(cohort.rows(), "sample"), prose_list(columns)),
      kernel_sentence(run.result.kernel.describe(), !run.options.kernel.bandwidth, cohort.rows()),
      "A term’s share is its sum of squares given all other columns, less its degrees of freedom times the "
      "residual mean square, over the total sum of squares."};
  if (!run.options.linear && !std::ranges::all_of(run.terms, &Term::is_category))
    sentences.emplace_back(
        "Splines were natural and cubic, with 3 degrees of freedom and knots at quantiles.");
  if (!cohort.strata.empty())
    sentences.push_back(fmt::format("The levels of “{}” entered the design, and restricted the permutations.",
                                    short_name(cohort.strata.column)));
  if (!cohort.subjects.empty())
    sentences.push_back(fmt::format("The kernel was averaged over the samples of each “{}”.",
                                    short_name(cohort.subjects.column)));
  if (run.options.permutations == 0) return sentences;
  sentences.push_back(
      fmt::format("Each p-value came from {} of the term’s residual on the other columns, and was judged at "
                  "the {} level.",
                  count_of(run.options.permutations, "random permutation"), percent_text(run.options.alpha)));
  if (std::ranges::any_of(run.terms.first(run.tested()), &Term::is_category))
    sentences.emplace_back(
        "The spread of a category’s levels was compared, unadjusted, by permuting O’Brien’s scores of the "
        "squared distances to their means.");
  return sentences;
}

}  // namespace

Page associate_page(const Association& run, const SampleMap& map) {
  Page page{.remarks = association_remarks(run), .methods = association_methods(run)};
  std::vector<std::string> names;
  std::vector<std::string> findings;
  std::vector<Colouring> colourings;
  for (Index t = 0; t < std::min(run.tested(), most_maps); ++t) {
    const Term& term = run.terms[t];
    const TermEffect& effect = run.result.terms[t];
    names.push_back(short_name(term.name));
    findings.push_back(term_finding(run, t));
    page.numbers.push_back(
        {names.back(), share_text(effect.r2_adjusted),
         effect.p_value ? "of the variation, p = " + number_text(effect.p_value) : "of the variation"});
    colourings.push_back(effect.spread ? level_colours(term, *effect.spread)
                                       : number_colours(term, run.cohort.terms[t]));
  }
  if (run.tested() > most_maps) names.push_back(fmt::format("{} more", run.tested() - most_maps));
  page.subject = "Association with " + prose_list(names);
  page.finding = join(findings, " ");
  page.numbers.push_back(
      {"Samples", with_commas(run.cohort.rows()),
       run.cohort.subjects.empty() ? "" : "from " + count_of(run.result.units, "subject")});
  page.figures = {
      shares_figure(run),
      map_figure(run.cohort, map, colourings, fmt::format("{} random samples", 2 * mapped_rows_per_group))};
  const std::vector<std::vector<std::string>> rows = term_rows(run);
  page.listings = {{"Terms", "terms.tsv", run.tested(), 2, rows.front(), {rows.begin() + 1, rows.end()}}};
  page.references = {
      "McArdle, B. H. and Anderson, M. J. (2001). Fitting multivariate models to community data: a comment "
      "on "
      "distance-based redundancy analysis. Ecology 82, 290–297."};
  return page;
}

}  // namespace mmdkit::html

#include "commands/associate/document.hpp"

#include <cmath>

#include "commands/common/figures.hpp"

namespace mmdkit::associate {
namespace {

using namespace html;

constexpr Index most_colours = 8;
/// Only so many terms are in the headline, and have a key number and a map.
constexpr Index leading_terms = 8;

const char* type_word(const Term& term) {
  return term.is_category() ? "category" : term.type == AttributeType::date ? "date" : "number";
}

/// "category, 4 levels", "number, spline"
std::string term_reading(const Association& run, const Term& term) {
  if (term.is_category()) return "category, " + count_of(std::ssize(term.levels), "level");
  return fmt::format("{}, {}", type_word(term), run.options.linear ? "linear" : "spline");
}

/// Names the terms and covariates beside one: "age and sex".
std::string other_terms(const Association& run, Index term, bool with_strata) {
  std::vector<std::string> names;
  for (const Term& other : run.terms) {
    if (&other != &run.terms[term]) names.push_back(short_name(other.name));
  }
  if (with_strata && !run.cohort.strata.empty()) names.push_back(short_name(run.cohort.strata.column));
  return names.size() > 4 ? fmt::format("the {} other columns", names.size()) : prose_list(names);
}

std::string term_finding(const Association& run, Index term) {
  const TermEffect& effect = run.result.terms[term];
  const std::string name = short_name(run.terms[term].name);
  const std::string others = other_terms(run, term, /*with_strata=*/true);
  const std::string given = others.empty() ? "" : ", given " + others;
  const std::string size =
      (effect.r2_adjusted > 0.0 ? "an estimated " + share_text(effect.r2_adjusted) : "none") +
      " of the variation" + (run.cohort.subjects.empty() ? "" : " between subjects");
  if (effect.p_value && !effect.reject.value_or(false)) {
    return fmt::format("No association with {} is detected{} (p = {:.3g}); it accounts for {}.", name, given,
                       *effect.p_value, size);
  }
  return fmt::format("{} accounts for {}{}{}.", name, size, given,
                     effect.p_value ? fmt::format(" (p = {:.3g})", *effect.p_value) : "");
}

std::string confounding_remark(const Association& run, Index term) {
  const TermEffect& effect = run.result.terms[term];
  const double shared = effect.r2_shared();
  const std::string name = short_name(run.terms[term].name);
  const std::string others = other_terms(run, term, /*with_strata=*/false);
  if (effect.is_confounded()) {
    return fmt::format(
        "{} is partly confounded with {}: alone it has an R2 of {}, of which {} could be due to either, and "
        "is credited to neither{}.",
        name, others, share_text(effect.r2_alone), share_text(std::max(shared, 0.0)),
        effect.df < effect.df_alone
            ? fmt::format("; only {} of its {} degrees of freedom can be tested", effect.df, effect.df_alone)
            : "");
  }
  if (!effect.is_partly_hidden()) return "";
  return fmt::format(
      "{} is partly confounded with {}, which hides some of its effect: alone it has an R2 of only {}.", name,
      others, share_text(effect.r2_alone));
}

std::string correction_remark(const Association& run, Index term) {
  if (!run.result.terms[term].seems_corrected(run.result.residual_df)) return "";
  return fmt::format(
      "{} explains less than chance would, as after a correction for it; its share and p-value then mean "
      "nothing.",
      short_name(run.terms[term].name));
}

std::string spread_remark(const Association& run, const Term& term, const Spread& spread) {
  const std::string name = short_name(term.name);
  if (!spread.p_value) {
    return run.options.permutations == 0
               ? ""
               : fmt::format("The spread of {} is not tested, since that needs two levels of {}.", name,
                             count_of(Spread::fewest_units, unit_noun(run.cohort)));
  }
  if (!spread.reject)
    return fmt::format("No difference in spread is detected among the levels of {} (p = {:.3g}).", name,
                       *spread.p_value);
  std::vector<Index> order = indices({0, std::ssize(spread.variances)});
  std::erase_if(order, [&](Index level) { return std::isnan(spread.variances[level]); });
  const auto [least, most] =
      std::ranges::minmax(order, {}, [&](Index level) { return spread.variances[level]; });
  return fmt::format(
      "The levels of {} differ in spread (p = {:.3g}), with variances from {} in \"{}\" to {} in \"{}\", so "
      "its own p-value may reflect that and not a shift.",
      name, *spread.p_value, number_text(spread.variances[least]), short_name(term.levels[least]),
      number_text(spread.variances[most]), short_name(term.levels[most]));
}

void add_terms(Document& document, const Association& run) {
  using Row = TermEffect;
  const auto term = [run](const Row& effect) -> const Term& {
    return run.terms[&effect - run.result.terms.data()];
  };
  TableOf<Row> table("terms", run.result.terms);
  table.add("name", "term", Kind::name, [=](const Row& effect) { return term(effect).name; });
  table.add("type", [=](const Row& effect) { return type_word(term(effect)); });
  table.add("", "read as", Kind::name, [=](const Row& effect) { return term_reading(run, term(effect)); });
  table.add("df", "df", Kind::count, &Row::df);
  table.add("ss", &Row::ss);
  table.add("r2", "R2", Kind::fraction, &Row::r2);
  table.add("r2_adjusted", "share", Kind::share, &Row::r2_adjusted);
  table.add("r2_alone", &Row::r2_alone);
  table.add("r2_shared", "shared", run.terms.size() > 1 ? Kind::fraction : Kind::hidden, &Row::r2_shared);
  table.add("f", "F", Kind::number, &Row::f);
  table.add("p_value", "p", Kind::p_value, &Row::p_value);
  table.add("reject", &Row::reject);
  table.add("spread_p_value",
            [](const Row& effect) { return effect.spread ? effect.spread->p_value : std::nullopt; });
  document.write_and_list(table);
  std::string caption = fmt::format(
      "R2 is the term's own{}. The share is R2 less what chance would explain. The residual has {} df and an "
      "R2 of {}.",
      run.terms.size() > 1 ? "; \"shared\" could also be due to the other columns" : "",
      with_commas(run.result.residual_df), share_text(run.result.residual_ss / run.result.total_ss));
  if (run.options.permutations > 0) {
    caption += fmt::format("\nEach p is from {}{}.", count_of(run.options.permutations, "permutation"),
                           run.tested() > 1 ? ", and is not adjusted for the number of terms" : "");
  }
  document.listings.push_back({"The terms", table, table.rows(), caption});
}

void add_spreads(Document& document, const Association& run) {
  Table table{"spread", {"term", "level", "n", "variance"}};
  for (Index t = 0; t < run.tested(); ++t) {
    const std::optional<Spread>& spread = run.result.terms[t].spread;
    if (!spread) continue;
    document.notes.push_back(spread_remark(run, run.terms[t], *spread));
    for (std::size_t level = 0; level < spread->units.size(); ++level)
      table.add_row(
          {run.terms[t].name, run.terms[t].levels[level], spread->units[level], spread->variances[level]});
  }
  document.fields.set("spread", table.records());
  document.tables.push_back(std::move(table));
}

void add_model(Document& document, const Association& run) {
  const Cohort& cohort = run.cohort;
  std::vector<std::string> columns;
  std::vector<std::string> covariates;
  Value::List records;
  for (const Term& term : run.terms) {
    columns.push_back(fmt::format("“{}” ({}{})", short_name(term.name), term.is_tested ? "" : "covariate; ",
                                  term_reading(run, term)));
    if (term.is_tested) continue;
    covariates.push_back(fmt::format("{} ({})", term.name, term_reading(run, term)));
    records.emplace_back(Record{{"name", term.name}, {"type", type_word(term)}});
  }
  document.methods.add(
      "We split the variation of {} in a kernel’s feature space among {}, as in PERMANOVA with "
      "marginal terms (McArdle and Anderson, 2001).",
      count_of(cohort.rows(), "sample"), prose_list(columns));
  add_kernel(document, run.result.kernel.describe(), run.options.kernel, cohort.rows());
  document.fields.set("covariates", records);
  if (!covariates.empty()) document.settings.add("Covariates: {}.", join(covariates, "; "));
  document.methods.add(
      "A term’s share is its sum of squares given all other columns, less its degrees of freedom times the "
      "residual mean square, over the total sum of squares.");
  if (!run.options.linear && !std::ranges::all_of(run.terms, &Term::is_category))
    document.methods.add("Splines were natural and cubic, with 3 degrees of freedom and knots at quantiles.");
  if (!cohort.strata.empty()) {
    const std::string column = short_name(cohort.strata.column);
    document.settings.add(
        "Strata: \"{}\" ({}) has an R2 of {}; samples are compared and permuted within each.", column,
        count_of(std::ssize(cohort.strata.levels), "level"),
        share_text(run.result.strata_ss / run.result.total_ss));
    document.methods.add("The levels of “{}” entered the design, and restricted the permutations.", column);
  }
  if (!cohort.subjects.empty()) {
    const std::string column = short_name(cohort.subjects.column);
    document.settings.add("Subjects: the samples of one \"{}\" count as one.", column);
    document.methods.add("The kernel was averaged over the samples of each “{}”.", column);
  }
  add_ids(document, cohort);
  if (run.options.permutations == 0) return document.notes.push_back(untested_note());
  document.methods.add(
      "Each p-value came from {} of the term’s residual on the other columns, and was judged at "
      "the {} level.",
      count_of(run.options.permutations, "random permutation"), percent_text(run.options.alpha));
  if (std::ranges::any_of(run.terms.first(run.tested()), &Term::is_category))
    document.methods.add(
        "The spread of a category’s levels was compared, unadjusted, by permuting O’Brien’s scores of the "
        "squared distances to their means.");
}

Figure shares_figure(const Association& run) {
  Plot plot{.x = {"% of the variation", AxisKind::linear, {0.0}}};
  plot.series = {{"R², alone", Shape::bars, Ink::grey}, {"share, given the rest", Shape::dots, Ink::blue}};
  for (Index term = 0; term < run.tested(); ++term) {
    const TermEffect& effect = run.result.terms[term];
    const double place = plot.add_row(short_name(run.terms[term].name));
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

/// Each quarter of the values has a colour, and is named by its largest value.
Colouring number_colours(const Term& term, const Factor& cells) {
  std::vector<double> ends;
  for (const double fraction : {0.25, 0.5, 0.75, 1.0}) ends.push_back(order_statistic(term.values, fraction));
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

std::vector<Figure> associate_figures(const Association& run) {
  std::vector<Colouring> colourings;
  for (Index t = 0; t < std::min(run.tested(), leading_terms); ++t) {
    const std::optional<Spread>& spread = run.result.terms[t].spread;
    colourings.push_back(spread ? level_colours(run.terms[t], *spread)
                                : number_colours(run.terms[t], run.cohort.terms[t]));
  }
  return {shares_figure(run),
          map_figure(run.cohort, run.map, colourings,
                     fmt::format("{} random samples", 2 * twosample::mapped_rows_per_group))};
}

}  // namespace

Document associate_document(const Association& run) {
  const Cohort& cohort = run.cohort;
  const AssociateResult& result = run.result;
  Document document;
  document.subject = fmt::format("{}{}, {}", count_of(cohort.rows(), "sample"),
                                 cohort.subjects.empty() ? "" : " from " + count_of(result.units, "subject"),
                                 features_text(cohort));
  for (Index t = 0; t < run.tested(); ++t) {
    (t < leading_terms ? document.finding : document.notes).push_back(term_finding(run, t));
    const TermEffect& effect = result.terms[t];
    const std::string evidence = effect.p_value ? ", p = " + number_text(effect.p_value) : "";
    if (t < leading_terms)
      document.numbers.push_back({short_name(run.terms[t].name), share_text(effect.r2_adjusted),
                                  "of the variation" + evidence, NotIn::summary});
  }
  for (Index t = 0; t < run.tested(); ++t)
    document.notes.insert(document.notes.end(), {correction_remark(run, t), confounding_remark(run, t)});
  document.fields = {{"n", cohort.rows()}, {"units", result.units}, {"d", cohort.values->columns()}};
  add_model(document, run);
  add_terms(document, run);
  add_spreads(document, run);
  document.fields.set_all({{"residual", Record{{"df", result.residual_df}, {"ss", result.residual_ss}}},
                           {"total", Record{{"df", result.units - 1}, {"ss", result.total_ss}}},
                           {"permutations", run.options.permutations},
                           {"alpha", run.options.alpha}});
  document.references = {
      "McArdle, B. H. and Anderson, M. J. (2001). Fitting multivariate models to community data: a comment "
      "on distance-based redundancy analysis. Ecology 82, 290–297."};
  document.draw_figures = [run] { return associate_figures(run); };
  return document;
}

}  // namespace mmdkit::associate

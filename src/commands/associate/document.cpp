#include "commands/associate/document.hpp"

#include <cmath>

namespace mmdkit::associate {
namespace {

using namespace html;

/// Flips cannot show a shift of a level with fewer units than this.
constexpr Index fewest_in_flipped_level = 6;

const char* type_word(const Association& run, const Term& term) {
  if (term.variables.size() > 1) return "interaction";
  const Variable& variable = run.formula.variables[term.variables.front()];
  return variable.is_category() ? "category" : variable.type == AttributeType::date ? "date" : "number";
}

/// "category, 4 levels", "number, spline"
std::string term_reading(const Association& run, const Term& term) {
  const Variable& variable = run.formula.variables[term.variables.front()];
  if (term.variables.size() > 1) return type_word(run, term);
  if (variable.is_category()) return "category, " + count_of(std::ssize(variable.levels), "level");
  return fmt::format("{}, {}", type_word(run, term), run.formula.linear ? "linear" : "spline");
}

/// Names some terms: "age and sex".
std::string listed_terms(const Association& run, std::span<const Index> terms, bool with_strata) {
  std::vector<std::string> names;
  for (const Index term : terms) names.push_back(short_name(run.model.terms[term].name));
  if (with_strata && !run.model.strata_name.empty()) names.push_back(short_name(run.model.strata_name));
  return names.size() > 4 ? fmt::format("the {} other terms", names.size()) : prose_list(names);
}

std::string given_phrase(const Association& run, std::span<const Index> terms) {
  const std::string others = listed_terms(run, terms, /*with_strata=*/true);
  return others.empty() ? "" : ", given " + others;
}

/// Words a verdict on `name`, whose size is like "accounts for 4% of the variation".
std::string finding_on(const std::string& name, const std::string& size, const std::string& given,
                       const Verdict& verdict) {
  if (!verdict.p_value) return fmt::format("{} {}{}.", name, size, given);
  if (!verdict.reject) {
    return fmt::format(
        "{} {}{}, but cannot be tested: with so few independent units, p cannot go below {:.2g}.", name, size,
        given, verdict.smallest_p_value.value_or(1.0));
  }
  if (*verdict.reject) return fmt::format("{} {}{} (p = {:.3g}).", name, size, given, *verdict.p_value);
  return fmt::format("No association with {} is detected{} (p = {:.3g}); it {}.", name, given,
                     *verdict.p_value, size);
}

std::string term_finding(const Association& run, Index term) {
  const TermEffect& effect = run.result.terms[term];
  const char* where = run.model.is_within[term]           ? ", within subjects"
                      : run.model.has_repeated_measures() ? ", between subjects"
                      : run.cohort.subjects.empty()       ? ""
                                                          : " between subjects";
  const std::string size = fmt::format(
      "accounts for {} of the variation{}",
      effect.r2_adjusted > 0.0 ? "an estimated " + share_text(effect.r2_adjusted) : "none", where);
  return finding_on(short_name(run.model.terms[term].name), size,
                    given_phrase(run, run.model.adjustment_of(term)), effect);
}

std::string confounding_remark(const Association& run, Index term) {
  const TermEffect& effect = run.result.terms[term];
  const double shared = effect.r2_shared();
  const std::string name = short_name(run.model.terms[term].name);
  const std::string others = listed_terms(run, run.model.adjustment_of(term), /*with_strata=*/false);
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
  if (!run.result.terms[term].seems_corrected()) return "";
  return fmt::format(
      "{} explains less than chance would, as after a correction for it; its share and p-value then mean "
      "nothing.",
      short_name(run.model.terms[term].name));
}

std::string small_level_remark(const Association& run, Index term, const Spread& spread) {
  const TermEffect& effect = run.result.terms[term];
  const auto least = std::ranges::min_element(spread.units);
  if (effect.null != TermNull::flips || effect.reject.value_or(true) || spread.units.size() < 3 ||
      *least >= fewest_in_flipped_level)
    return "";
  return fmt::format(
      "Flips would miss a shift of only one small level of {}, such as \"{}\" with {}. {} can see that, but "
      "takes "
      "unequal spread for a shift too.",
      short_name(run.model.terms[term].name),
      short_name(run.variable_of(term).levels[least - spread.units.begin()]),
      count_of(*least, unit_noun(run.cohort)), option_text("null", "permutation"));
}

std::string spread_remark(const Association& run, Index term, const Spread& spread) {
  const Variable& variable = run.variable_of(term);
  const std::string name = short_name(variable.name);
  if (run.options.permutations == 0) return "";
  if (run.model.carriers_of(term).count() < run.model.units.count())
    return fmt::format("The spread of {} is not tested, since a subject has several cells in one level.",
                       name);
  if (!spread.p_value) {
    return fmt::format("The spread of {} is not tested, since that needs two levels of {}.", name,
                       count_of(Spread::fewest_units, unit_noun(run.cohort)));
  }
  if (!spread.reject)
    return fmt::format("No difference in spread is detected among the levels of {} (p = {:.3g}).", name,
                       *spread.p_value);
  std::vector<Index> order = indices({0, std::ssize(spread.variances)});
  std::erase_if(order, [&](Index level) { return std::isnan(spread.variances[level]); });
  const auto [least, most] =
      std::ranges::minmax(order, {}, [&](Index level) { return spread.variances[level]; });
  // Other kernels count a change of spread as a difference, and so do permutations.
  const KernelKind kind = run.result.kernel.kind;
  const bool is_shift_alone = run.result.terms[term].null == TermNull::flips &&
                              (kind == KernelKind::squared || kind == KernelKind::linear);
  return fmt::format(
      "The levels of {} differ in spread (p = {:.3g}), with variances from {} in \"{}\" to {} in \"{}\"{}.",
      name, *spread.p_value, number_text(spread.variances[least]), short_name(variable.levels[least]),
      number_text(spread.variances[most]), short_name(variable.levels[most]),
      is_shift_alone ? "" : ", so its own p-value may reflect that and not a shift");
}

/// The tested terms, and after them any second table, which has only some of their figures.
DataTable terms_table(const Association& run) {
  DataTable table("terms", run.tested() + (run.table ? 1 : 0));
  const auto either = [run](auto of_term, auto of_table) {
    return [=](Index row) {
      return row < run.tested() ? Value(of_term(row)) : Value(of_table(run.table.value()));
    };
  };
  const auto nothing = [](const auto& /*row*/) { return Value(); };
  const auto of_term = [=](auto get) {
    return either([=](Index t) { return std::invoke(get, run.result.terms[t]); }, nothing);
  };
  const auto of_table = [=](auto get) { return either(nothing, std::mem_fn(get)); };
  const auto of_test = [run](auto get) {
    return [=](Index row) {
      return Value(std::invoke(
          get, row < run.tested() ? NullVerdict(run.result.terms[row]) : NullVerdict(run.table.value())));
    };
  };
  const auto shown = [](bool is_shown, Kind kind) { return is_shown ? kind : Kind::hidden; };
  const bool has_terms = run.tested() > 0;
  table.add("name", "term", Kind::name,
            either([run](Index t) { return run.model.terms[t].name; },
                   [run](const TableEffect&) { return run.second.name(); }));
  table.add("type", either([run](Index t) { return type_word(run, run.model.terms[t]); },
                           [](const TableEffect&) { return "table"; }));
  table.add("", "read as", Kind::name,
            either([run](Index t) { return term_reading(run, run.model.terms[t]); },
                   [run](const TableEffect&) { return features_text(run.second.cohort()); }));
  table.add("within_subjects", "within subjects", shown(run.model.has_repeated_measures(), Kind::mark),
            either([run](Index t) -> bool { return run.model.is_within[t]; }, nothing));
  table.add("df", "df", shown(has_terms, Kind::count), of_term(&TermEffect::df));
  table.add("ss", of_term(&TermEffect::ss));
  table.add("r2", "R2", shown(has_terms, Kind::fraction), of_term(&TermEffect::r2));
  table.add("r2_adjusted", "share", shown(has_terms, Kind::share), of_term(&TermEffect::r2_adjusted));
  table.add("r2_alone", of_term(&TermEffect::r2_alone));
  table.add("r2_shared", "shared", shown(has_terms && run.model.terms.size() > 1, Kind::fraction),
            of_term(&TermEffect::r2_shared));
  table.add("f", "F", shown(has_terms, Kind::number), of_term(&TermEffect::f));
  table.add("residual_df", of_term(&TermEffect::residual_df));
  if (run.table) {
    table.add("hsic", of_table(&TableEffect::hsic));
    table.add("correlation", "correlation", Kind::decimal, of_table(&TableEffect::correlation));
    table.add("correlation_adjusted", "U-centred", Kind::decimal,
              of_table(&TableEffect::correlation_adjusted));
  }
  table.add("p_value", "p", Kind::p_value, of_test(&NullVerdict::p_value));
  table.add("reject", of_test(&NullVerdict::reject));
  table.add("null", "null", shown(run.options.permutations > 0, Kind::name),
            of_test([](const NullVerdict& test) {
              return test.p_value ? Value(term_null_names[test.null]) : Value();
            }));
  table.add("permutations", of_test(&NullVerdict::permutations));
  table.add("effective_units", of_test(&NullVerdict::effective_units));
  table.add("spread_p_value", of_term([](const TermEffect& effect) {
              return effect.spread ? effect.spread->p_value : std::nullopt;
            }));
  return table;
}

void add_terms(Document& document, const Association& run) {
  const DataTable table = terms_table(run);
  document.write_and_list(table);
  Sentences caption;
  if (run.tested() > 0) {
    caption.add(
        "R2 is the term's own{}. The share is R2 less what chance would explain. The residual has {} df and "
        "an "
        "R2 of {}.",
        run.model.terms.size() > 1 ? "; \"shared\" could also be due to the other columns" : "",
        with_commas(run.result.residual.df), share_text(run.result.residual.ss / run.result.total.ss));
  }
  if (run.table)
    caption.add("The correlation of the two kernels is above 0 even by chance; the U-centred one is not.");
  if (run.options.permutations > 0) {
    caption.add("Each p is from at most {}{}.", count_of(run.options.permutations, "draw"),
                table.rows() > 1 ? ", and is not adjusted for the number of terms" : "");
  }
  document.listings.push_back({"The terms", table, table.rows(), join(caption, "\n")});
}

void add_spreads(Document& document, const Association& run) {
  Table table{"spread", {"term", "level", "n", "variance"}};
  for (Index t = 0; t < run.tested(); ++t) {
    const std::optional<Spread>& spread = run.result.terms[t].spread;
    if (!spread) continue;
    document.notes.insert(document.notes.end(),
                          {small_level_remark(run, t, *spread), spread_remark(run, t, *spread)});
    const Variable& variable = run.variable_of(t);
    for (std::size_t level = 0; level < spread->units.size(); ++level)
      table.add_row({variable.name, variable.levels[level], spread->units[level], spread->variances[level]});
  }
  document.fields.set("spread", table.records());
  document.tables.push_back(std::move(table));
}

void add_second_table(Document& document, const Association& run, const TableEffect& effect) {
  const std::string name = short_name(run.second.name());
  const bool is_adjusted = !std::isnan(effect.correlation_adjusted);
  const double size = is_adjusted ? effect.correlation_adjusted : effect.correlation;
  document.finding.push_back(
      finding_on(name, fmt::format("has a kernel correlation of {:.3f} with the data", size),
                 given_phrase(run, indices({0, std::ssize(run.model.terms)})), effect));
  document.numbers.push_back({name, fmt::format("{:.3f}", size), "kernel correlation", NotIn::summary});
  const KernelUsed kernel = effect.kernels.back().describe();
  document.fields.set(
      "with_kernel",
      Record{{"name", kernel.name}, {"bandwidth", kernel.bandwidth}, {"formula", kernel.formula}});
  std::ranges::move(run.second.chosen_lines(), std::back_inserter(document.settings));
  Document own;
  add_kernel_setting(own, kernel, !run.second.kernel().bandwidth);
  document.settings.add("Second table: {}. {}", features_text(run.second.cohort()), own.settings.front());
  document.methods.add(
      "We related the samples to “{}” ({}) by the Hilbert–Schmidt independence criterion, after projecting "
      "the "
      "design out of both kernels; that table had the {}{}. The size given is the correlation of the two "
      "kernel "
      "matrices{}.",
      name, features_text(run.second.cohort()), kernel_phrase(kernel),
      kernel.bandwidth ? fmt::format(", with σ = {:.6g}", *kernel.bandwidth) : "",
      is_adjusted ? ", U-centred" : "");
}

void add_model(Document& document, const Association& run) {
  const Cohort& cohort = run.cohort;
  std::vector<std::string> columns;
  std::vector<std::string> covariates;
  Value::List records;
  for (const Term& term : run.formula.terms) {
    columns.push_back(fmt::format("“{}” ({}{})", short_name(term.name), term.is_tested ? "" : "covariate; ",
                                  term_reading(run, term)));
    if (term.is_tested) continue;
    covariates.push_back(fmt::format("{} ({})", term.name, term_reading(run, term)));
    records.emplace_back(Record{{"name", term.name}, {"type", type_word(run, term)}});
  }
  if (run.tested() > 0) {
    document.methods.add(
        "We split the variation of {} in a kernel’s feature space among {}, as in PERMANOVA with {} terms "
        "(McArdle and Anderson, 2001). A term’s share is its sum of squares given {}, less its degrees of "
        "freedom "
        "times the residual mean square, over the total sum of squares.",
        count_of(cohort.rows(), "sample"), prose_list(columns),
        run.formula.sequential ? "sequential" : "marginal",
        run.formula.sequential ? "the covariates and the terms before it"
                               : "all terms that do not contain it");
    document.references = {
        "McArdle, B. H. and Anderson, M. J. (2001). Fitting multivariate models to community data: a comment "
        "on distance-based redundancy analysis. Ecology 82, 290–297."};
  } else if (!columns.empty()) {
    document.methods.add("The design held {}.", prose_list(columns));
  }
  add_kernel(document, run.result.kernel.describe(), run.options.kernel, cohort.rows());
  document.fields.set("covariates", records);
  if (!covariates.empty()) document.settings.add("Covariates: {}.", join(covariates, "; "));
  if (!run.formula.linear && !std::ranges::all_of(run.formula.variables, &Variable::is_category))
    document.methods.add("Splines were natural and cubic, with 3 degrees of freedom and knots at quantiles.");
  if (!cohort.strata.empty()) {
    const std::string column = short_name(cohort.strata.column);
    document.settings.add("Strata: \"{}\" ({}) has an R2 of {}; samples are compared within each.", column,
                          count_of(std::ssize(cohort.strata.levels), "level"),
                          share_text(run.result.strata_ss / run.result.total.ss));
    document.methods.add("The levels of “{}” entered the design as strata.", column);
  }
  if (!cohort.subjects.empty()) {
    const std::string column = short_name(cohort.subjects.column);
    document.settings.add("Subjects: the samples of one \"{}\" count as one{}.", column,
                          run.model.has_repeated_measures() ? " in each cell of the design" : "");
    document.methods.add("The independent units were the levels of “{}”.", column);
    if (run.tested() > 0)
      document.methods.add("The kernel was averaged over a subject’s samples in each cell of the design.");
    if (run.model.has_repeated_measures())
      document.methods.add(
          "Terms that vary within subjects were also adjusted for them, and met the residual within "
          "subjects.");
  }
  add_ids(document, cohort);
}

void add_tests(Document& document, const Association& run) {
  if (run.options.permutations == 0) return document.notes.push_back(untested_note());
  std::array<std::vector<std::string>, 2> names;
  const auto note = [&](const NullVerdict& test, const std::string& name) {
    names[test.null == TermNull::flips ? 0 : 1].push_back("“" + short_name(name) + "”");
  };
  for (Index t = 0; t < run.tested(); ++t) note(run.result.terms[t], run.model.terms[t].name);
  if (run.table) note(*run.table, run.second.name());
  if (run.options.strata_are_subjects && !names[1].empty()) {
    document.notes.add(
        "The rows within each \"{}\" were permuted as if independent. If they are replicates, the finding "
        "holds in these "
        "subjects only; {} speaks for others.",
        short_name(run.cohort.strata.column), option_text("subject", shell_word(run.cohort.strata.column)));
  }
  if (!names[0].empty())
    document.methods.add("We tested {} by flipping the signs of the independent units’ contributions.",
                         prose_list(names[0]));
  if (!names[1].empty())
    document.methods.add("We tested {} by permuting the residual on the other terms.", prose_list(names[1]));
  document.methods.add("Each p-value came from at most {}, and was judged at the {} level.",
                       count_of(run.options.permutations, "draw"), percent_text(run.options.alpha));
  if (std::ranges::any_of(run.result.terms,
                          [](const TermEffect& effect) { return effect.spread && effect.spread->p_value; }))
    document.methods.add(
        "The spread of a category’s levels was compared, unadjusted, by permuting O’Brien’s scores of the "
        "squared distances to their means.");
}

Record projection_record(Projection projection) { return {{"df", projection.df}, {"ss", projection.ss}}; }

}  // namespace

Document associate_document(const Association& run) {
  const Cohort& cohort = run.cohort;
  const AssociateResult& result = run.result;
  Document document;
  document.subject = fmt::format(
      "{}{}, {}", count_of(cohort.rows(), "sample"),
      cohort.subjects.empty() ? "" : " from " + count_of(std::ssize(cohort.subjects.levels), "subject"),
      features_text(cohort));
  for (Index t = 0; t < run.tested(); ++t) {
    (t < leading_terms ? document.finding : document.notes).push_back(term_finding(run, t));
    const TermEffect& effect = result.terms[t];
    const std::string evidence = effect.p_value ? ", p = " + number_text(effect.p_value) : "";
    if (t < leading_terms)
      document.numbers.push_back({short_name(run.model.terms[t].name), share_text(effect.r2_adjusted),
                                  "of the variation" + evidence, NotIn::summary});
  }
  for (Index t = 0; t < run.tested(); ++t)
    document.notes.insert(document.notes.end(), {correction_remark(run, t), confounding_remark(run, t)});
  document.fields = {
      {"n", cohort.rows()}, {"units", run.model.units.count()}, {"d", cohort.values->columns()}};
  add_model(document, run);
  if (run.table) add_second_table(document, run, *run.table);
  add_tests(document, run);
  add_terms(document, run);
  add_spreads(document, run);
  document.fields.set("residual", projection_record(result.residual));
  if (run.model.has_repeated_measures()) {
    document.fields.set_all({{"residual_between", projection_record(result.residual_of(false))},
                             {"residual_within", projection_record(result.residual_of(true))}});
  }
  document.fields.set_all({{"total", projection_record(result.total)},
                           {"permutations", run.options.permutations},
                           {"alpha", run.options.alpha}});
  add_units(document, run);
  return document;
}

}  // namespace mmdkit::associate

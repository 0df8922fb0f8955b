#include <cmath>

#include "commands/associate/output.hpp"
#include "inference/p_value.hpp"

namespace mmdkit {
namespace {

using html::short_name;

const char* type_word(const Term& term) {
  return term.is_category() ? "category" : term.type == AttributeType::date ? "date" : "number";
}

/// "age and sex", for the terms and covariates beside one.
std::string other_terms(const Association& run, Index term, bool with_strata) {
  std::vector<std::string> names;
  for (const Term& other : run.terms) {
    if (&other != &run.terms[term]) names.push_back(short_name(other.name));
  }
  if (with_strata && !run.cohort.strata.empty()) names.push_back(short_name(run.cohort.strata.column));
  return names.size() > 4 ? fmt::format("the {} other columns", names.size()) : prose_list(names);
}

/// Columns that are unrelated share a little by chance.
std::string confounding_remark(const Association& run, Index term) {
  const TermEffect& effect = run.result.terms[term];
  const double shared = effect.r2_shared();
  const std::string name = short_name(run.terms[term].name);
  const std::string others = other_terms(run, term, /*with_strata=*/false);
  if (effect.df < effect.df_alone || shared > std::max(0.005, 0.1 * effect.r2_alone)) {
    return fmt::format(
        "{} is partly confounded with {}: alone it has an R2 of {}, of which {} could be due to either, and "
        "is "
        "credited to neither{}.",
        name, others, share_text(effect.r2_alone), share_text(std::max(shared, 0.0)),
        effect.df < effect.df_alone
            ? fmt::format("; only {} of its {} degrees of freedom can be tested", effect.df, effect.df_alone)
            : "");
  }
  if (-shared <= std::max(0.005, 0.1 * effect.r2)) return "";
  return fmt::format(
      "{} is partly confounded with {}, which hides some of its effect: alone it has an R2 of only {}.", name,
      others, share_text(effect.r2_alone));
}

std::string correction_remark(const Association& run, Index term) {
  const TermEffect& effect = run.result.terms[term];
  if (effect.permutations < 199 || effect.p_value < 0.997 || run.result.residual_df < 20) return "";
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
                             count_of(Spread::fewest_units, run.unit()));
  }
  if (!rejects(*spread.p_value, run.options.alpha))
    return fmt::format("No difference in spread is detected among the levels of {} (p = {:.3g}).", name,
                       *spread.p_value);
  std::vector<Index> order = indices({0, std::ssize(spread.variances)});
  std::erase_if(order, [&](Index level) { return std::isnan(spread.variances[level]); });
  const auto [least, most] =
      std::ranges::minmax(order, {}, [&](Index level) { return spread.variances[level]; });
  return fmt::format(
      "The levels of {} differ in spread (p = {:.3g}), with variances from {} in \"{}\" to {} in \"{}\", so "
      "its own "
      "p-value may reflect that and not a shift.",
      name, *spread.p_value, number_text(spread.variances[least]), short_name(term.levels[least]),
      number_text(spread.variances[most]), short_name(term.levels[most]));
}

std::string design_text(const Association& run) {
  const Cohort& cohort = run.cohort;
  std::vector<std::string> covariates;
  for (const Term& term : run.terms.subspan(run.tested()))
    covariates.push_back(fmt::format("{} ({})", term.name, term_reading(run, term)));
  std::string text = covariates.empty() ? "" : fmt::format("Covariates: {}.\n", join(covariates, "; "));
  if (!cohort.strata.empty()) {
    text +=
        fmt::format("Strata: \"{}\" ({}) has an R2 of {}; samples are compared and permuted within each.\n",
                    cohort.strata.column, count_of(std::ssize(cohort.strata.levels), "level"),
                    share_text(run.result.strata_ss / run.result.total_ss));
  }
  if (!cohort.subjects.empty())
    text += fmt::format("Subjects: the samples of one \"{}\" count as one.\n", cohort.subjects.column);
  return text + ids_line(cohort);
}

std::string association_summary(const Association& run) {
  std::string text = fmt::format(
      "{}{}, {}\n\n", count_of(run.cohort.rows(), "sample"),
      run.cohort.subjects.empty() ? "" : " from " + count_of(run.result.units, "subject"),
      run.cohort.is_gram ? "a precomputed matrix" : count_of(run.cohort.values->columns(), "feature"));
  for (Index term = 0; term < run.tested(); ++term) text += term_finding(run, term) + '\n';
  text += '\n' + aligned_text(term_rows(run), 2) +
          "R2 is the term's own; \"shared\" could also be due to the other columns. The share is R2 less "
          "what chance would explain.";
  text += run.options.permutations == 0
              ? "\nNo test was made, since --permutations is 0.\n\n"
              : fmt::format("\nEach p is from {}{}.\n\n", count_of(run.options.permutations, "permutation"),
                            run.tested() > 1 ? ", and is not adjusted for the number of terms" : "");
  const std::vector<std::string> remarks = association_remarks(run);
  if (!remarks.empty()) text += join(remarks, "\n") + "\n\n";
  return text + kernel_line(run.result.kernel.describe(), !run.options.kernel.bandwidth) + design_text(run);
}

}  // namespace

std::string term_reading(const Association& run, const Term& term) {
  if (term.is_category()) return "category, " + count_of(std::ssize(term.levels), "level");
  return fmt::format("{}, {}", type_word(term), run.options.linear ? "linear" : "spline");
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

std::vector<std::string> association_remarks(const Association& run) {
  std::vector<std::string> remarks;
  for (Index term = 0; term < run.tested(); ++term)
    remarks.insert(remarks.end(), {correction_remark(run, term), confounding_remark(run, term)});
  for (Index term = 0; term < run.tested(); ++term) {
    if (const auto& spread = run.result.terms[term].spread)
      remarks.push_back(spread_remark(run, run.terms[term], *spread));
  }
  std::erase(remarks, "");
  return remarks;
}

std::vector<std::vector<std::string>> term_rows(const Association& run) {
  std::vector<std::vector<std::string>> rows{{"term", "read as", "df", "share", "R2", "shared", "F", "p"}};
  for (Index term = 0; term < run.tested(); ++term) {
    const TermEffect& effect = run.result.terms[term];
    rows.push_back({short_name(run.terms[term].name), term_reading(run, run.terms[term]),
                    with_commas(effect.df), share_text(effect.r2_adjusted), share_text(effect.r2),
                    run.terms.size() > 1 ? share_text(effect.r2_shared()) : "-", number_text(effect.f),
                    number_text(effect.p_value)});
  }
  rows.push_back({"residual", "", with_commas(run.result.residual_df), "",
                  share_text(run.result.residual_ss / run.result.total_ss), "", "", ""});
  return rows;
}

Report associate_report(const Association& run) {
  const AssociateResult& result = run.result;
  Table terms{"terms",
              {"name", "type", "df", "ss", "r2", "r2_adjusted", "r2_alone", "r2_shared", "f", "p_value",
               "reject", "spread_p_value"}};
  Table spreads{"spread", {"term", "level", "n", "variance"}};
  for (Index t = 0; t < run.tested(); ++t) {
    const Term& term = run.terms[t];
    const TermEffect& effect = result.terms[t];
    const Spread spread = effect.spread.value_or(Spread());
    terms.add_row({term.name, type_word(term), effect.df, effect.ss, effect.r2, effect.r2_adjusted,
                   effect.r2_alone, effect.r2_shared(), effect.f, effect.p_value, effect.reject,
                   spread.p_value});
    for (std::size_t level = 0; level < spread.units.size(); ++level)
      spreads.add_row({term.name, term.levels[level], spread.units[level], spread.variances[level]});
  }
  Value::List covariates;
  for (const Term& term : run.terms.subspan(run.tested()))
    covariates.emplace_back(Record{{"name", term.name}, {"type", type_word(term)}});
  return {.summary = association_summary(run),
          .fields = {{"n", run.cohort.rows()},
                     {"units", result.units},
                     {"d", run.cohort.values->columns()},
                     {"kernel", kernel_record(result.kernel.describe())},
                     {"terms", terms.records()},
                     {"covariates", covariates},
                     {"residual", Record{{"df", result.residual_df}, {"ss", result.residual_ss}}},
                     {"total", Record{{"df", result.units - 1}, {"ss", result.total_ss}}},
                     {"spread", spreads.records()},
                     {"permutations", run.options.permutations},
                     {"alpha", run.options.alpha}},
          .tables = {terms, spreads}};
}

}  // namespace mmdkit

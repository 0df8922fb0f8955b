#include "analyses/associate/model.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::associate {
namespace {

std::vector<Index> whole_codes(std::span<const double> values) { return {values.begin(), values.end()}; }

/// Each unit's value of a column. Throws if the column differs between two rows of one subject.
std::vector<double> by_subject(const Cohort& cohort, const Classes& units, const std::string& name,
                               std::span<const double> values) {
  std::vector<double> of_unit(units.count(), not_a_number);
  for (Index row = 0; row < units.items(); ++row) {
    double& value = of_unit[units.of[row]];
    if (std::isnan(value)) value = values[row];
    if (value == values[row]) continue;
    throw input_error(
        "\"{0}\" varies within the subject \"{1}\", whose rows count as one; leave it out, or compare within "
        "subjects by giving --strata {2} in place of --subject",
        name, cohort.subjects.levels[units.of[row]], shell_word(cohort.subjects.column));
  }
  return of_unit;
}

Classes strata_of(const Cohort& cohort, const Classes& units) {
  if (cohort.strata.empty()) return Classes(std::vector<Index>(units.count()));
  const std::vector<double> codes(cohort.strata.codes.begin(), cohort.strata.codes.end());
  return Classes(whole_codes(by_subject(cohort, units, cohort.strata.column, codes)));
}

/// A basis of what the listed terms add to the strata and to `given`.
Basis basis_of(const Context& context, const TermModel& model, std::span<const Index> terms,
               const Basis* given = nullptr) {
  Index room = 0;
  for (const Index term : terms) room += model.columns[term].count();
  Basis basis(model.units.count(), room);
  for (const Index term : terms) {
    for (Index k = 0; k < model.columns[term].count(); ++k) {
      std::vector<double> column = model.columns[term][k];
      const std::vector<double> means = model.strata.means(column);
      for (Index unit = 0; unit < model.strata.items(); ++unit) column[unit] -= means[model.strata.of[unit]];
      basis.add(column, given);
      end_round(context);
    }
  }
  return basis;
}

/// The error for a confounded term, which names as few of the others as account for it.
Error confounding_error(const Context& context, const TermModel& model, Index term,
                        std::vector<Index> others) {
  for (Index place = std::ssize(others) - 1; place >= 0; --place) {
    std::vector<Index> fewer = others;
    fewer.erase(fewer.begin() + place);
    const Basis given = basis_of(context, model, fewer);
    if (basis_of(context, model, {&term, 1}, &given).size() == 0) others = fewer;
  }
  std::vector<std::string> names;
  names.reserve(others.size() + 1);
  for (const Index other : others) names.push_back('"' + model.terms[other].name + '"');
  if (!model.strata_name.empty()) names.push_back(fmt::format("the strata \"{}\"", model.strata_name));
  return input_error(
      "\"{0}\" is wholly confounded with {1}: each sample's \"{0}\" follows from {2}, so no data can tell "
      "their effects apart; leave one of them out",
      model.terms[term].name, prose_list(names), names.size() == 1 ? "that" : "those");
}

}  // namespace

TermModel::TermModel(const Cohort& cohort, std::span<const Term> all_terms, bool linear)
    : terms(all_terms),
      tested(std::ranges::count_if(terms, &Term::is_tested)),
      units(cohort.subjects.empty()
                ? indices({0, cohort.rows()})
                : std::vector<Index>(cohort.subjects.codes.begin(), cohort.subjects.codes.end())),
      strata(strata_of(cohort, units)),
      strata_name(cohort.strata.column) {
  for (const Term& term : terms) {
    std::vector<double> values = by_subject(cohort, units, term.name, term.values);
    if (std::ranges::count(values, values.front()) == units.count())
      throw input_error("all samples have the same \"{}\", so it can explain nothing; leave it out",
                        term.name);
    if (term.is_category() && std::ssize(term.levels) == units.count()) {
      throw input_error(
          "no two {} have the same \"{}\", so as a category it would explain everything; leave it out",
          cohort.subjects.empty() ? "samples" : "subjects", term.name);
    }
    if (term.is_tested)
      levels.push_back(term.is_category() ? std::optional(Classes(whole_codes(values))) : std::nullopt);
    columns.emplace_back(term, std::move(values), linear);
  }
}

bool TermModel::is_one_way() const {
  // One vector is quicker than two classes.
  return terms.size() == 1 && strata.count() == 1 && terms.front().levels.size() > 2;
}

Index TermModel::width() const {
  Index width = 0;
  for (const TermColumns& term : columns) width += term.count();
  return is_one_way() ? 1 : width;
}

Index TermModel::residual_freedom(Index freedom) const {
  const Index left = units.count() - strata.count() - freedom;
  if (left > 0) return left;
  throw input_error(
      "the design fits all {} exactly, and leaves no variation to test against; use fewer terms, levels or "
      "strata, or give --linear",
      count_of(units.count(), units.count() < units.items() ? "subject" : "sample"));
}

ModelBases::ModelBases(const Context& context, const TermModel& model)
    : all(basis_of(context, model, indices({0, std::ssize(model.terms)}))) {
  std::ignore = model.residual_freedom(all.size());
  for (Index term = 0; term < model.tested; ++term) {
    std::vector<Index> rest = indices({0, std::ssize(model.terms)});
    rest.erase(rest.begin() + term);
    Basis others = basis_of(context, model, rest);
    Basis own = basis_of(context, model, {&term, 1}, &others);
    if (own.size() == 0) throw confounding_error(context, model, term, rest);
    terms.push_back({basis_of(context, model, {&term, 1}), std::move(others), std::move(own)});
  }
}

Basis ModelBases::OfTerm::permuted(std::span<const Index> order) const {
  Basis basis(std::ssize(order), own.size());
  std::vector<double> column(order.size());
  for (Index k = 0; k < own.size(); ++k) {
    std::ranges::transform(order, column.begin(), [source = own[k]](Index unit) { return source[unit]; });
    basis.add(column, &others);
  }
  return basis;
}

Index ModelBases::bytes(const TermModel& model) {
  return Basis::bytes(model.units.count(), (model.tested + 2) * model.width());
}

}  // namespace mmdkit::associate

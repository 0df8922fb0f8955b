#include "analyses/associate/design/model.hpp"

#include "base/error.hpp"

namespace mmdkit::associate {
namespace {

std::vector<double> codes_as_numbers(const Factor& factor) {
  return {factor.codes.begin(), factor.codes.end()};
}

Classes units_of(const Formula& formula, Index rows, const Factor& strata, const Factor& subjects) {
  if (subjects.empty()) return Classes::each_alone(rows);
  Classes units(subjects.codes.unpacked());
  if (!strata.empty()) units = units.split_by(codes_as_numbers(strata));
  for (const Variable& variable : formula.variables) units = units.split_by(variable.values);
  return units;
}

void require_use(const Variable& variable, const char* unit_noun) {
  if (std::ranges::count(variable.values, variable.values.front()) == std::ssize(variable.values))
    throw input_error("all samples have the same \"{}\", so it can explain nothing; leave it out",
                      variable.name);
  if (variable.levels.size() == variable.values.size()) {
    throw input_error(
        "no two {} have the same \"{}\", so as a category it would explain everything; leave it out",
        unit_noun, variable.name);
  }
}

}  // namespace

TermModel::TermModel(const Formula& formula, Index rows, const Factor& of_strata, const Factor& of_subjects)
    : units(units_of(formula, rows, of_strata, of_subjects)),
      subjects(of_subjects.empty() ? units : Classes(items_at(of_subjects.codes, units.firsts()))),
      strata(of_strata.empty() ? Classes::all_in_one(units.count())
                               : Classes(items_at(of_strata.codes, units.firsts()))),
      strata_name(of_strata.column),
      peers(strata),
      terms(formula.terms),
      tested(std::ranges::count_if(terms, &Term::is_tested)),
      sequential(formula.sequential) {
  const std::vector<Index> first_rows = units.firsts();
  for (const Variable& variable : formula.variables) {
    variables.push_back(
        {variable.name, variable.type, items_at(variable.values, first_rows), variable.levels});
    require_use(variables.back(), of_subjects.empty() ? "samples" : "subjects");
  }
  if (std::vector<double> codes(strata.of.begin(), strata.of.end());
      subjects.split_by(codes).count() > subjects.count()) {
    terms.push_back({{std::ssize(variables)}, /*is_tested=*/false, std::exchange(strata_name, "")});
    variables.push_back({terms.back().name, AttributeType::category, std::move(codes)});
    peers = Classes::all_in_one(units.count());
  }
  for (const Term& term : terms) {
    is_within.push_back(carriers_of(std::ssize(columns)).count() > subjects.count());
    columns.emplace_back(term, terms, variables, formula.linear);
    if (!term.is_tested) continue;
    const Variable& first = variables[term.variables.front()];
    levels.emplace_back();
    if (term.variables.size() == 1 && first.is_category())
      levels.back().emplace(std::vector<Index>(first.values.begin(), first.values.end()));
  }
}

bool TermModel::is_one_way() const {
  // One vector is quicker than two classes.
  return terms.size() == 1 && variables.size() == 1 && strata.count() == 1 && !has_repeated_measures() &&
         variables.front().levels.size() > 2;
}

Index TermModel::width() const {
  Index width = 0;
  for (const TermColumns& term : columns) width += term.count();
  return std::min(width, units.count());
}

Index TermModel::widest_term() const {
  Index widest = 1;
  for (const TermColumns& term : std::span(columns).first(tested)) widest = std::max(widest, term.count());
  return std::min(widest, units.count());
}

std::vector<Index> TermModel::adjustment_of(Index term) const {
  std::vector<Index> others = indices({0, std::ssize(terms)});
  std::erase_if(others, [&](Index other) {
    return other == term || terms[other].contains(terms[term]) ||
           (sequential && term < other && other < tested);
  });
  return others;
}

Classes TermModel::carriers_of(Index term) const {
  if (!has_repeated_measures()) return subjects;
  Classes carriers = subjects;
  for (const Index variable : terms[term].variables) carriers = carriers.split_by(variables[variable].values);
  return carriers;
}

}  // namespace mmdkit::associate

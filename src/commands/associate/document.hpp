#pragma once

#include "analyses/associate/ordination.hpp"
#include "analyses/associate/two_tables.hpp"
#include "commands/associate/second_table.hpp"
#include "commands/common/parts.hpp"

namespace mmdkit::associate {

/// A finished run of `associate`.
struct Association {
  const Cohort& cohort;
  const Formula& formula;
  const TermModel& model;
  const AssociateOptions& options;
  const AssociateResult& result;
  const Ordination& ordination;
  const SecondTable& second;
  const std::optional<TableEffect>& table;

  [[nodiscard]] Index tested() const { return std::ssize(result.terms); }
  /// The variable of a term that is no interaction, with a value for each unit.
  [[nodiscard]] const Variable& variable_of(Index term) const {
    return model.variables[model.terms[term].variables.front()];
  }
};

/// Only so many terms are in the headline, and have a key number and a map.
inline constexpr Index leading_terms = 8;

Document associate_document(const Association& run);

/// Adds the tables that have a row for each unit, and the figures.
void add_units(Document& document, const Association& run);

}  // namespace mmdkit::associate

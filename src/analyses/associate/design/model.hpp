#pragma once

#include <optional>

#include "analyses/associate/design/term.hpp"
#include "data/cohort/cohort.hpp"

namespace mmdkit::associate {

/// What the values are to be explained by. The tested terms come first, in the order of sequential sums.
struct Formula {
  std::vector<Variable> variables;
  std::vector<Term> terms;
  /// Whether numbers and dates enter as they are, and not as splines.
  bool linear = false;
  /// Whether a tested term leaves the later ones out of what it is adjusted for.
  bool sequential = false;
};

/// A formula laid out over units. A unit is a subject's rows in one cell of the design, which are replicates.
/// Without subjects, each row is a unit and a subject.
struct TermModel {
  /// Throws an input error for a variable that can explain nothing, or would explain everything.
  TermModel(const Formula& formula, Index rows, const Factor& of_strata, const Factor& of_subjects);

  /// Each row's unit.
  Classes units;
  /// Each unit's subject and stratum. Without strata, all units are in one.
  Classes subjects;
  Classes strata;
  std::string strata_name;
  /// The sets of whole subjects within which subjects are compared: the strata. Strata that vary within
  /// subjects are the last covariate instead, and all units are then in one set.
  Classes peers;

  /// The variables have one value for each unit.
  std::vector<Variable> variables;
  std::vector<Term> terms;
  Index tested = 0;
  bool sequential = false;
  std::vector<TermColumns> columns;
  /// For each term, whether it varies within some subject, and so is also adjusted for the subjects.
  std::vector<bool> is_within;
  /// For each tested term, each unit's level if the term is one category.
  std::vector<std::optional<Classes>> levels;

  [[nodiscard]] bool has_repeated_measures() const { return subjects.count() < units.count(); }
  /// Whether the design is one category of 3 or more levels, so that means by class can project on it.
  [[nodiscard]] bool is_one_way() const;
  /// The most vectors that a basis of all terms can have, and that of one term.
  [[nodiscard]] Index width() const;
  [[nodiscard]] Index widest_term() const;
  /// The terms that a tested one is adjusted for.
  [[nodiscard]] std::vector<Index> adjustment_of(Index term) const;
  /// The units that share a subject and a term's values, and so must be permuted as one.
  [[nodiscard]] Classes carriers_of(Index term) const;
  /// What is taken out of a term by centring, and within which its carriers are permuted.
  [[nodiscard]] const Classes& centring_of(Index term) const { return is_within[term] ? subjects : peers; }
};

}  // namespace mmdkit::associate

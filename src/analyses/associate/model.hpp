#pragma once

#include <optional>

#include "analyses/associate/basis.hpp"
#include "analyses/associate/classes.hpp"
#include "analyses/associate/term.hpp"
#include "data/cohort/cohort.hpp"
#include "parallel/context.hpp"

namespace mmdkit::associate {

/// The design of an association, over units: subjects or, without them, rows.
struct TermModel {
  /// Throws an input error for a term that is constant, or that varies within a subject.
  TermModel(const Cohort& cohort, std::span<const Term> all_terms, bool linear);

  /// The tested terms come before the covariates.
  std::span<const Term> terms;
  Index tested = 0;
  /// Each row's unit.
  Classes units;
  /// Each unit's stratum. Without strata, all units are in one.
  Classes strata;
  std::string strata_name;
  std::vector<TermColumns> columns;
  /// For each tested term, each unit's level if the term is a category.
  std::vector<std::optional<Classes>> levels;

  /// Whether the design is one category of 3 or more levels. It projects on their means, with no vectors.
  [[nodiscard]] bool is_one_way() const;
  /// The most vectors that a basis of the design can have.
  [[nodiscard]] Index width() const;
  /// The degrees of freedom that a fit of `freedom` degrees leaves. Throws an input error if there are none.
  [[nodiscard]] Index residual_freedom(Index freedom) const;
};

/// The subspaces of a model, all orthogonal to the strata.
struct ModelBases {
  /// Collective. Throws an input error for a term that is wholly confounded.
  ModelBases(const Context& context, const TermModel& model);

  struct OfTerm {
    Basis alone;
    Basis others;
    /// The term's residual on the others.
    Basis own;

    /// The basis `own` with the units in another order, and made orthogonal to `others` again.
    [[nodiscard]] Basis permuted(std::span<const Index> order) const;
  };

  Basis all;
  std::vector<OfTerm> terms;

  static Index bytes(const TermModel& model);
};

}  // namespace mmdkit::associate

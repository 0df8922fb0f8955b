#pragma once

#include <optional>

#include "analyses/associate/basis.hpp"
#include "analyses/associate/classes.hpp"
#include "analyses/associate/term.hpp"
#include "data/cohort/cohort.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// The design of an association, over units: subjects or, without them, rows.
struct TermModel {
  /// Throws an input error for a term that is constant, or that varies within a subject.
  TermModel(const Cohort& cohort, std::span<const Term> all_terms, bool linear);

  /// The tested ones come first.
  std::span<const Term> terms;
  Index tested = 0;
  /// Of the rows.
  Classes units;
  /// Of the units. Without strata there is one.
  Classes strata;
  std::string strata_name;
  std::vector<TermColumns> columns;
  /// For each tested category.
  std::vector<std::optional<Classes>> levels;

  /// Such a design needs no vectors: it projects on the means of its levels, however many those are.
  [[nodiscard]] bool is_one_way() const;
  /// The most vectors that a basis of it can have.
  [[nodiscard]] Index width() const;
  /// Throws an input error unless some variation is left over after `freedom` degrees, which are returned.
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

    /// That residual in another order of the units, and again without the others.
    [[nodiscard]] Basis permuted(std::span<const Index> order) const;
  };

  Basis all;
  std::vector<OfTerm> terms;

  static Index bytes(const TermModel& model);
};

}  // namespace mmdkit

#pragma once

#include "analyses/associate/design/basis.hpp"
#include "analyses/associate/design/model.hpp"
#include "parallel/context.hpp"

namespace mmdkit::associate {

/// trace(H K), where H projects on a subspace of `df` dimensions.
struct Projection {
  double ss = 0.0;
  Index df = 0;

  Projection operator+(Projection other) const { return {ss + other.ss, df + other.df}; }
  Projection operator-(Projection other) const { return {ss - other.ss, df - other.df}; }
  auto fields() { return MMDKIT_NAMED(ss, df); }
};

/// What a model's terms span once they are centred within some classes of the units. It holds one basis over
/// the units. The subspaces of single terms are in the coordinates of that basis, and so are small.
class DesignSpace {
 public:
  /// Collective. The basis starts with the indicators of the `listed` classes. The model must outlive it.
  DesignSpace(const Context& context, const TermModel& model, const Classes& centring,
              std::span<const Index> listed);

  [[nodiscard]] const Basis& basis() const { return basis_; }
  /// The number of the classes' indicators in the basis.
  [[nodiscard]] Index indicators() const { return indicators_; }
  /// The degrees of freedom of all terms.
  [[nodiscard]] Index freedom() const { return basis_.size() - indicators_; }

  /// Collective. What the listed terms add to the centring and to `given`.
  [[nodiscard]] Basis span_of(const Context& context, std::span<const Index> terms,
                              const Basis* given = nullptr) const;
  /// Collective. What a tested term is adjusted for.
  [[nodiscard]] Basis adjustment(const Context& context, Index term) const {
    return span_of(context, model_.adjustment_of(term));
  }
  /// Collective. A term's residual on all that it is adjusted for. Throws an input error if there is none.
  [[nodiscard]] Basis own(const Context& context, Index term) const;
  /// Collective. A term's residual on only the terms that it contains.
  [[nodiscard]] Basis alone(const Context& context, Index term) const;

 private:
  const TermModel& model_;
  Basis basis_;
  Index indicators_;
  /// The coordinates of each column of each term. Those that are 0 at the end are left off.
  std::vector<std::vector<std::vector<double>>> columns_;
};

/// A model's two spaces, and the subspaces of its tested terms.
struct ModelSpaces {
  /// Collective. `listed` are the sets of peers that need an indicator.
  ModelSpaces(const Context& context, const TermModel& of_model, std::span<const Index> listed);

  const TermModel& model;
  /// The space of the terms between subjects and then, with repeated measures, that of the terms within.
  std::vector<DesignSpace> spaces;
  std::vector<Basis> own;
  std::vector<Basis> alone;

  [[nodiscard]] const DesignSpace& of(Index term) const { return spaces[model.is_within[term] ? 1 : 0]; }
  /// A term's own vectors, over the units.
  [[nodiscard]] Basis vectors_of(Index term) const { return of(term).basis().vectors_at(own[term]); }
};

}  // namespace mmdkit::associate

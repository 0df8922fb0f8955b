#pragma once

// The two ways to a term's sums of squares and to its p-value: flipped signs, which take one pass, and
// permutations, which take a pass for each batch of them.

#include "analyses/associate/flips.hpp"
#include "analyses/associate/unit_kernel.hpp"

namespace mmdkit::associate {

struct TermSums {
  /// The term given all that it is adjusted for, and given only the terms that it contains.
  Projection own;
  Projection alone;
  Evidence evidence;

  auto fields() { return MMDKIT_NAMED(own, alone, evidence); }
};

/// Some tested terms, and how they are to be drawn.
struct TermDraws {
  const UnitKernel& kernel;
  std::span<const Index> terms;
  Index draws = 0;
  std::uint64_t seed = 0;
};

/// One pass takes the sums over pairs of blocks for this many terms.
inline constexpr Index terms_in_pass = 8;

/// Tests terms by flips. The first pass, which has other sums too, is the caller's.
class FlippedTerms {
 public:
  /// Adds what the terms need to `wanted`. `blocks` holds each unit's block.
  FlippedTerms(const ModelSpaces& spaces, const Classes& blocks, const TermDraws& draws, WantedSums& wanted);

  /// The projection on all terms in each of the spaces, from the result of that pass.
  [[nodiscard]] std::vector<Projection> wholes(const UnitSums& sums) const;
  /// Collective. `variances` holds each unit's relative variance in each of the spaces, and `rounding` is the
  /// error of a sum of squares.
  std::vector<TermSums> test(const Context& context, UnitSums sums,
                             std::span<const std::vector<double>> variances, double rounding);

 private:
  /// The own vectors of the terms from `first` on that one pass takes.
  std::vector<MatrixView> vectors_from(Index first);

  const ModelSpaces& spaces_;
  const Classes& blocks_;
  TermDraws draws_;
  std::vector<Basis> vectors_;
};

/// A term's projections under each permutation of its carriers, with the observed one first, and then alone.
struct PermutedTerm {
  std::vector<Projection> draws;
  Projection alone;

  /// The sums and the test, given the residual that the term's F has.
  [[nodiscard]] TermSums test(Projection residual, double rounding) const;
};

/// Collective. Also gives the projection on all terms in each of the spaces.
std::vector<PermutedTerm> permute_terms(const Context& context, const ModelSpaces& spaces,
                                        const TermDraws& draws, Index features,
                                        std::vector<Projection>& wholes);
/// Collective. Permutes a lone category by its levels' means, at a cost that does not grow with their number.
PermutedTerm permute_levels(const Context& context, const Classes& levels, const TermDraws& draws,
                            Index features, Projection intercept);

/// The vectors over the units that permute_terms holds.
Index permuted_vectors(const TermModel& model);

}  // namespace mmdkit::associate

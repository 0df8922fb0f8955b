#pragma once

// The null of flipped signs. With M the projector off all that a term is adjusted for, R = M K M, L the
// term's own projector and o the product entry by entry, the statistic of a vector s of signs is s'(L o R)s /
// s'(L o M V M)s. The observed one has s = 1. The denominator is what the numerator is expected to be, up to
// a factor, if the units have the covariance V. That is the identity unless there are replicates.

#include "analyses/associate/design/basis.hpp"
#include "analyses/associate/design/classes.hpp"
#include "inference/p_value.hpp"
#include "parallel/context.hpp"

namespace mmdkit::associate {

/// Above this many independent units, random blocks of them share a sign.
inline constexpr Index most_blocks = 256;

/// (sum t)^2 / sum t^2, where t is each independent unit's part of the diagonal of L.
double effective_units(std::span<const double> parts);
/// Whether so many effective units carry a term that flips can test it.
inline bool suits_flips(double effective) { return effective > 6.000001; }

/// Deals the classes of some items at random into at most most_blocks blocks. Returns each item's block.
Classes random_blocks(const Classes& independent, std::uint64_t seed);

/// What a symmetric matrix A makes of a basis Y. All rows have zeros up to a multiple of dense_step.
struct Image {
  /// `given` is Y A.
  Image(const Basis& basis, Matrix given);

  /// Y A, and Y A Y'.
  Matrix products;
  Matrix gram;
};

/// The outcome of a test by either null.
struct Evidence {
  Evidence() = default;
  Evidence(const DrawPlan& plan, const NullDraws& null);

  /// The draws with the observed one, or 0 if no test was made, and whether they are all that exist.
  Index draws = 0;
  bool exact = false;
  double p_value = 1.0;
  /// The fraction of the draws that tie for the largest statistic, below which p cannot go.
  double smallest_p_value = 1.0;

  /// It neither rejects nor accepts if the design has too few distinct draws to reject.
  [[nodiscard]] Verdict verdict(double alpha) const;
  auto fields() { return MMDKIT_NAMED(draws, exact, p_value, smallest_p_value); }
};

/// The statistic's numerator and denominator, as quadratic forms in the signs of the blocks.
class FlipForms {
 public:
  /// The forms start as s'(L o K)s and s'(L o V)s. The latter is `trace` = trace(L V) whatever the signs.
  /// `pairs` holds the sums of L o K over i < j for each pair of blocks, with half of the diagonal.
  FlipForms(Index blocks, std::span<const double> pairs, double trace);

  /// Turns K and V into M K M and M V M, where L projects on the vectors `own`. `images` are those of a basis
  /// Y under K and V, and M takes out the first `leading` vectors of Y and those that have the coordinates
  /// `others`. It takes O(units x Y x own) time.
  void adjust(const Classes& blocks, const Basis& own, const Basis& basis, const std::array<Image, 2>& images,
              Index leading, const Basis& others);

  /// Collective. Takes all patterns of signs if they are no more than the `draws`. `rounding` bounds the
  /// error of the numerator. The context's journal must be its own. The observed statistic is multiplied by
  /// `shrinkage`, for draws that are known to vary too little by that factor.
  [[nodiscard]] Evidence test(const Context& context, Index draws, std::uint64_t seed, double rounding,
                              double shrinkage = 1.0) const;

  /// The memory of the forms and of their test, with a basis Y of this width.
  static Index bytes(Index blocks, Index width, Index threads);

 private:
  Index blocks_;
  double trace_;
  Matrix numerator_;
  /// The denominator is trace_ plus this form.
  Matrix denominator_;
};

}  // namespace mmdkit::associate

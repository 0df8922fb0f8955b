#pragma once

#include "analyses/associate/design/design_space.hpp"
#include "analyses/associate/spread.hpp"
#include "kernel/kernel.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit::associate {

enum class TermNull { automatic, flips, permutation };
inline constexpr Names<TermNull, 3> term_null_names{{"auto", "flips", "permutation"}};

/// The null that was asked for, or under `auto` the one that suits.
inline TermNull null_for(TermNull asked, bool flips_suit) {
  return asked != TermNull::automatic ? asked : flips_suit ? TermNull::flips : TermNull::permutation;
}

struct AssociateOptions {
  KernelOptions kernel;
  TermNull null = TermNull::automatic;
  /// Whether the strata are subjects, whose rows may be replicates. Each stratum then takes one sign.
  bool strata_are_subjects = false;
  Index permutations = PermutationOptions().permutations;
  double alpha = PermutationOptions().alpha;
  std::uint64_t seed = 0;
};

/// The options with the bandwidth that a kernel of theirs was given.
inline KernelOptions with_bandwidth_of(const Kernel& kernel, KernelOptions options) {
  if (traits(kernel.kind).has_bandwidth()) options.bandwidth = kernel.bandwidth;
  return options;
}

/// A verdict, and the null that gave it.
struct NullVerdict : Verdict {
  TermNull null = TermNull::flips;
  /// How many independent units carry the term, in effect. It is not computed for a lone category that is
  /// permuted whatever their number.
  double effective_units = not_a_number;
};

/// One tested term, given those that it is adjusted for. Shares are of the total sum of squares.
struct TermEffect : NullVerdict {
  Index df = 0;
  double ss = 0.0;
  double r2 = 0.0;
  /// The share `r2`, less what as many degrees of freedom of noise would explain.
  double r2_adjusted = 0.0;
  double f = 0.0;
  /// The degrees of freedom of the residual in `f`.
  Index residual_df = 0;
  /// The term's degrees of freedom and share, given only the strata or subjects and the terms that it
  /// contains.
  Index df_alone = 0;
  double r2_alone = 0.0;
  /// The spread within each level, if the term is a category.
  std::optional<Spread> spread;

  /// The share that other terms could claim as well. It is negative if they hide part of this term's effect.
  [[nodiscard]] double r2_shared() const { return r2_alone - r2; }
  /// Whether other terms claim, or hide, more of this one than unrelated columns have in common by chance.
  [[nodiscard]] bool is_confounded() const {
    return df < df_alone || r2_shared() > std::max(0.005, 0.1 * r2_alone);
  }
  [[nodiscard]] bool is_partly_hidden() const { return -r2_shared() > std::max(0.005, 0.1 * r2); }
  /// Whether the term explains so much less than chance that the data were probably corrected for it.
  [[nodiscard]] bool seems_corrected() const {
    return permutations >= 199 && p_value >= 0.997 && residual_df >= 20;
  }
};

/// How the variation among the units divides.
struct Partition {
  Projection total;
  double strata_ss = 0.0;
  /// What the strata and all terms leave.
  Projection residual;
};

struct AssociateResult : Partition {
  Kernel kernel;
  std::vector<TermEffect> terms;
  /// With repeated measures, the part of the residual that lies within subjects.
  Projection residual_within;

  [[nodiscard]] Projection residual_of(bool is_within) const {
    return is_within ? residual_within : residual - residual_within;
  }
};

/// Throws a usage error for options out of range.
void validate(const AssociateOptions& options);

/// Splits the variation in the kernel's feature space among the terms, and tests them. Flips take
/// O(N^2 (features + the design's columns)) time, and a permuted term O(N^2 permutations x df) more.
AssociateResult associate(const Context& context, const SourcePointer& rows, const TermModel& model,
                          const AssociateOptions& options);
/// Collective. The memory that it takes beside the rows.
Index associate_bytes(const Context& context, const RowSource& rows, const TermModel& model,
                      const AssociateOptions& options);

}  // namespace mmdkit::associate

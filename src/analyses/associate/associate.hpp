#pragma once

#include "analyses/associate/spread.hpp"
#include "analyses/associate/term.hpp"
#include "data/cohort/cohort.hpp"
#include "kernel/kernel.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit::associate {

struct AssociateOptions {
  KernelOptions kernel;
  /// Whether numbers and dates enter as they are, and not as splines.
  bool linear = false;
  Index permutations = PermutationOptions().permutations;
  double alpha = PermutationOptions().alpha;
  std::uint64_t seed = 0;
};

/// One tested term, given all the others. Shares are of the total sum of squares.
struct TermEffect : Verdict {
  Index df = 0;
  double ss = 0.0;
  double r2 = 0.0;
  /// The share `r2`, less what as many degrees of freedom of noise would explain.
  double r2_adjusted = 0.0;
  double f = 0.0;
  /// The term's degrees of freedom and share, given only the strata.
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
  [[nodiscard]] bool seems_corrected(Index residual_df) const {
    return permutations >= 199 && p_value >= 0.997 && residual_df >= 20;
  }
};

struct AssociateResult {
  Kernel kernel;
  Index units = 0;
  std::vector<TermEffect> terms;
  double total_ss = 0.0;
  double strata_ss = 0.0;
  double residual_ss = 0.0;
  Index residual_df = 0;
};

/// Throws a usage error for options out of range.
void validate(const AssociateOptions& options);

/// Splits the variation in the kernel's feature space among the terms, of which the tested ones come first.
/// It takes O(N^2 (features + permutations x df)) time; a lone category counts as 2 degrees of freedom.
AssociateResult associate(const Context& context, const Cohort& cohort, std::span<const Term> terms,
                          const AssociateOptions& options);
MemoryPlan associate_memory(const Context& context, const Cohort& cohort, std::span<const Term> terms,
                            const AssociateOptions& options);

}  // namespace mmdkit::associate

#pragma once

#include <vector>

#include "inference/design.hpp"
#include "kernel/kernel.hpp"
#include "parallel/context.hpp"

// The witness function f(z) = mean k(x, z) - mean k(y, z), whose means are over the units of X and of Y.
namespace mmdkit::explain {

/// All figures are NaN for a row that has no others of one of the groups to be compared with.
struct WitnessScore {
  double value = not_a_number;
  /// The chance that the witness leans as far towards the row's own group if the labels of the rows that it
  /// is compared with are shuffled. It is the normal tail under their exact mean and variance.
  double p_value = not_a_number;
  /// Benjamini and Hochberg's value among the rows, and whether that is at most the level.
  double p_adjusted = not_a_number;
  bool stands_out = false;
};

/// Whether no stratum has two units of each group, as among matched pairs. A row is then compared with the
/// rows of all other strata, since its own has too few.
bool has_tiny_strata(const Design& design);

/// Collective. The witness at each row, from the rows of its stratum but without itself and its subject. It
/// takes one pass.
std::vector<WitnessScore> score_samples(const Context& context, const TwoSamples& samples,
                                        const Kernel& kernel, const PermutationOptions& options);

/// Collective. The witness at further points, in O(N points d). Those have no stratum, so the strata's
/// witnesses are averaged with the weights that the test gives them.
std::vector<double> witness_at(const Context& context, const TwoSamples& samples, const SourcePointer& points,
                               const Kernel& kernel, Precision precision);

/// Collective. The memory that either takes for so many rows and points, beside the source and its tiles.
Index witness_bytes(const Context& context, const SourceShape& rows);

}  // namespace mmdkit::explain

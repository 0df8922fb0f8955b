#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "inference/design.hpp"
#include "inference/held_units.hpp"

// How large and how small the share may be, and what follows for a margin. docs/methods.md has the formulas.
namespace mmdkit {

struct Measurement;

/// One unit's sums of the kernel. A subgroup is the units of one group in one stratum.
struct UnitSums {
  double self = 0.0;
  /// Over the other units of its subgroup, and over the other subgroup of its stratum.
  double own_subgroup = 0.0;
  double other_subgroup = 0.0;
  /// Over all other units, each weighted by its 0/1 label less its stratum's share of X.
  double with_labels = 0.0;
  /// With its subject's unit in the other group.
  double partner = 0.0;
};

/// An estimate of the share, with its two-sample jackknife variance and Welch's degrees of freedom.
struct ShareError {
  double share = 0.0;
  double variance = 0.0;
  double freedom = 0.0;
  /// (1/m + 1/n) / 4: about what the biased estimate has on top of the share.
  double noise = 0.0;
  /// The share that the groups would have, were the kernel 0 between them.
  double ceiling = 1.0;

  /// One-sided bounds of the level 1 - alpha.
  [[nodiscard]] double upper(double alpha) const;
  [[nodiscard]] double lower(double alpha) const;
};

/// Why no bound of a known level can be given; nothing if one can.
std::optional<std::string> share_bound_obstacle(const Design& design);

/// Leaves out each unit in turn, in O(1) time for each. Empty if there is an obstacle, or no variation.
/// `sums_of` takes a held unit and its place among those.
std::optional<ShareError> jackknife_share(const Design& design, double share, const HeldUnits& held,
                                          const std::function<UnitSums(Index unit, Index at)>& sums_of);

/// Throws a usage error for a margin that is no share.
void validate_margin(std::optional<double> margin);

/// The verdict on two samples, if there is a margin. Every kernel must be under it, which takes no
/// correction. One that is over it decides, so that claim is corrected for the kernels and the `tests`.
std::optional<Equivalence> judge_margin(std::span<const Measurement> kernels, std::optional<double> margin,
                                        double alpha, Index tests = 1);

/// Groups whose separability is at least this are never under a margin.
inline constexpr double least_separable = 0.75;

/// Marks a verdict as separable, if the groups are that and either differ or would be under the margin.
void allow_for_separability(std::optional<Equivalence>& verdict, std::optional<double> separability,
                            bool differ);

}  // namespace mmdkit

#pragma once

#include <optional>

#include "analyses/associate/design/classes.hpp"
#include "parallel/context.hpp"

namespace mmdkit::associate {

/// How widely the units of each level lie about their mean in the kernel's feature space.
struct Spread {
  /// Levels with fewer units than this have no variance, and take no part in the test.
  static constexpr Index fewest_units = 3;

  std::vector<Index> units;
  std::vector<double> variances;
  /// Each unit's distance from the mean of its level.
  std::vector<double> distances;
  /// The p-value of the hypothesis that all variances are equal. It needs two levels.
  std::optional<double> p_value;
  bool reject = false;
};

/// What the spread is made of: each unit's kernel value with itself, and its sum over its level.
struct SpreadSums {
  const Classes& levels;
  std::span<const double> self;
  std::span<const double> with_level;
  /// The rounding error of one kernel value.
  double rounding;
};

/// Collective. O'Brien's test, with permutations within the strata; 0 permutations make none. The context's
/// journal must be its own.
Spread test_spread(const Context& context, const SpreadSums& sums, const Classes& strata, Index permutations,
                   std::uint64_t seed);

}  // namespace mmdkit::associate

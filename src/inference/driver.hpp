#pragma once

// The driver of every permutation test. A statistic says what it is under a batch of draws, and how large
// its rounding error may be. The driver picks the batches, stops, and keeps the draws in the journal.

#include <functional>
#include <limits>
#include <vector>

#include "inference/p_value.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// One or more statistics that meet the same draws, such as those of a sweep's kernels.
struct BatchStatistic {
  /// Collective. Each statistic under the draws of these numbers. The first call, and only that, has number
  /// 0, and gives the tolerances. It is made even if there are no draws, and again in a resumed run, so that
  /// it may also make the estimates.
  std::function<std::vector<NullDraws>(const Context&, Range numbers)> score;
  Index most_in_batch = std::numeric_limits<Index>::max();
};

/// A test that may stop early takes at most so many draws in one batch, and keeps only its first ones.
inline constexpr Index most_in_sequential_batch = 2048;
inline constexpr Index most_kept_draws = 10'240;

/// Collective. Each statistic under as many of the plan's draws as the first statistic needs.
std::vector<NullDraws> draw_null(const Context& context, const DrawPlan& plan,
                                 const BatchStatistic& statistic);

/// The numbers of the batch that starts at `first`, for a statistic that takes batches of any size. They are
/// the same for all tests of one plan, which may therefore share their labelings.
Range batch_from(const DrawPlan& plan, Index first);

/// For statistics that cost as much for a lone draw as for one among many. `score` appends each of them under
/// one draw, on any thread of any rank.
BatchStatistic draw_by_draw(std::vector<double> tolerances,
                            std::function<void(Index number, std::vector<double>& statistics)> score);

}  // namespace mmdkit

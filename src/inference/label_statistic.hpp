#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "inference/p_value.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// For each pooled row, 1 if it is labelled X and 0 if Y. With subjects, the number of ones may vary.
using Sides = std::span<const std::uint8_t>;

/// A test statistic for which all the work that is blind to the labels has been done.
struct LabelStatistic {
  /// Large values speak against the null hypothesis. Safe on any thread.
  std::function<double(Sides)> score;
  /// Scores this close are ties.
  double tolerance = 0.0;
  /// The statistic as the literature states it, which is monotone in the score.
  std::function<double(double)> reported = [](double value) { return value; };
  /// Further figures, from the observed statistic.
  std::function<std::vector<Detail>(double)> details;
};

/// Collective. The score of each labeling.
NullDraws score_labelings(const Context& context, const Design& design, const Labelings& labelings,
                          const LabelStatistic& statistic);

inline std::vector<std::uint8_t> observed_sides(Index m, Index rows) {
  std::vector<std::uint8_t> in_x(rows);
  std::fill_n(in_x.begin(), m, 1);
  return in_x;
}

inline Index count_x(Sides in_x) { return std::accumulate(in_x.begin(), in_x.end(), Index{0}); }

}  // namespace mmdkit

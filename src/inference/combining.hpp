#pragma once

// One p-value from several statistics that meet the same labelings.

#include <span>

#include "inference/driver.hpp"

namespace mmdkit {

/// The draws that calibrate the statistics. They are apart from those that are ranked, so a test may stop
/// early, and a strong effect does not make itself look ordinary.
inline constexpr Index pilot_draws = 224;

/// How rare the values of one statistic are, by the gamma distribution that has the mean, the deviation and
/// the skewness of its draws. The far tail may be much too thin, so it must never be reported as a p-value.
class Rarity {
 public:
  Rarity() = default;
  /// `tolerance` bounds the draws' rounding error, and variation near that size counts as none.
  Rarity(std::span<const double> draws, double tolerance);

  /// The normal deviate that has the value's tail, by Wilson and Hilferty's cube root.
  [[nodiscard]] double deviate(double value) const;

  auto fields() { return MMDKIT_NAMED(mean, deviation, skewness); }

 private:
  double mean = 0.0;
  double deviation = 1.0;
  double skewness = 0.0;
};

/// Scores a labeling by the sum, over some statistics, of a weight divided by the tail of its value. The
/// score is a function of the labeling alone, so the rank of the observed one gives an exact p-value.
struct Combination {
  std::vector<double> weights;
  std::vector<Rarity> rarities;

  /// Takes each statistic's draws from number 0 on, and removes those of the plan's pilot. Without a pilot,
  /// all draws calibrate.
  void calibrate(const DrawPlan& plan, std::span<NullDraws> statistics);
  /// The score of each draw. If the first is the observed one, it gets the least score that ties with it.
  [[nodiscard]] NullDraws scores(std::span<const NullDraws> statistics, bool from_observed) const;

  auto fields() { return MMDKIT_NAMED(weights, rarities); }
};

/// The scores, and then the statistics themselves. The first batch calibrates the combination. All three
/// arguments must outlive the result.
BatchStatistic combined(const BatchStatistic& statistics, const DrawPlan& plan, Combination& combination);

}  // namespace mmdkit

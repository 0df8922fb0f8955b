#include "inference/combining.hpp"

#include <cmath>

#include "inference/distributions.hpp"

namespace mmdkit {
namespace {

constexpr double least_skewness = 0.05;
/// Beyond this the cube root no longer follows the gamma distribution.
constexpr double largest_skewness = 4.0;
constexpr double least_deviation_in_tolerances = 1000.0;

}  // namespace

Rarity::Rarity(std::span<const double> draws, double tolerance) {
  const auto count = static_cast<double>(draws.size());
  const auto [lowest, highest] = std::ranges::minmax(draws);
  mean = std::accumulate(draws.begin(), draws.end(), 0.0) / count;
  // In units of the range, since a narrow kernel's statistics would underflow when cubed.
  const double range = std::max(highest - lowest, std::numeric_limits<double>::min());
  double squares = 0.0;
  double cubes = 0.0;
  for (const double value : draws) {
    const double gap = (value - mean) / range;
    squares += gap * gap / count;
    cubes += gap * gap * gap / count;
  }
  deviation = std::max({range * std::sqrt(squares), least_deviation_in_tolerances * tolerance,
                        std::numeric_limits<double>::min()});
  skewness =
      std::clamp(squares > 0.0 ? cubes / std::pow(squares, 1.5) : 0.0, least_skewness, largest_skewness);
}

double Rarity::deviate(double value) const {
  const double over_mean = 1.0 + 0.5 * skewness * (value - mean) / deviation;
  return 6.0 / skewness * (std::cbrt(over_mean) - 1.0) + skewness / 6.0;
}

void Combination::calibrate(const DrawPlan& plan, std::span<NullDraws> statistics) {
  rarities.clear();
  for (NullDraws& draws : statistics) {
    std::vector<double>& values = draws.statistics;
    rarities.emplace_back(plan.pilot > 0 ? std::span(values).subspan(1, plan.pilot) : values,
                          draws.tolerance);
    values.erase(values.begin() + 1, values.begin() + 1 + plan.pilot);
  }
}

NullDraws Combination::scores(std::span<const NullDraws> statistics, bool from_observed) const {
  // The scores are logarithms, so that one bound covers their rounding.
  NullDraws all{std::vector<double>(statistics.front().statistics.size()), 1e-11};
  for (std::size_t k = 0; k < statistics.size(); ++k) {
    if (weights[k] == 0.0) continue;
    for (std::size_t b = 0; b < all.statistics.size(); ++b) {
      const double value = statistics[k].statistics[b];
      const double deviate =
          rarities[k].deviate(from_observed && b == 0 ? least_tie(value, statistics[k].tolerance) : value);
      all.statistics[b] += weights[k] / std::max(normal_tail(deviate), 1e-300);
    }
  }
  for (double& score : all.statistics) score = std::log(score);
  return all;
}

BatchStatistic combined(const BatchStatistic& statistics, const DrawPlan& plan, Combination& combination) {
  return {[&](const Context& context, Range numbers) {
    // The pilot's labelings follow number 0.
    std::vector<NullDraws> all = statistics.score(
        context, {numbers.begin == 0 ? 0 : numbers.begin + plan.pilot, numbers.end + plan.pilot});
    if (numbers.begin == 0) combination.calibrate(plan, all);
    all.insert(all.begin(), combination.scores(all, numbers.begin == 0));
    return all;
  }};
}

}  // namespace mmdkit

#include "analyses/associate/spread.hpp"

#include <cmath>

#include "inference/driver.hpp"

namespace mmdkit::associate {
namespace {

/// Collective. The permutation test of the squares between the levels' mean scores.
double anova_p_value(const Context& context, std::vector<double> scores, const Classes& levels,
                     const Classes& strata, Index permutations, std::uint64_t seed, double rounding) {
  const double mean = std::reduce(scores.begin(), scores.end()) / static_cast<double>(scores.size());
  double total = 0.0;
  for (double& score : scores) total += std::pow(score -= mean, 2);
  const auto between = [&](std::span<const Index> order) {
    std::vector<double> sums(levels.count());
    for (Index unit = 0; unit < levels.items(); ++unit) sums[levels.of[unit]] += scores[order[unit]];
    double squares = 0.0;
    for (Index level = 0; level < levels.count(); ++level)
      squares += sums[level] * sums[level] / static_cast<double>(std::max<Index>(levels.sizes[level], 1));
    return squares;
  };
  const double noise = rounding * std::sqrt(static_cast<double>(levels.items()));
  const auto score = [&](Index number, std::vector<double>& statistics) {
    statistics.push_back(between(number == 0 ? indices({0, levels.items()})
                                             : strata.shuffled(Stream(seed, "spread", number))));
  };
  return draw_null(context, DrawPlan::random(permutations),
                   draw_by_draw({noise * (noise + 2.0 * std::sqrt(total))}, score))
      .front()
      .p_value();
}

}  // namespace

Spread test_spread(const Context& context, const SpreadSums& sums, const Classes& strata, Index permutations,
                   std::uint64_t seed) {
  const Classes& levels = sums.levels;
  const std::vector<double> among = levels.means(sums.with_level);
  std::vector<double> squares(levels.items());
  for (Index unit = 0; unit < levels.items(); ++unit) {
    squares[unit] =
        sums.self[unit] + (among[levels.of[unit]] - 2.0 * sums.with_level[unit]) * levels.weight(unit);
  }
  Spread spread{levels.sizes, levels.sums(squares)};
  Index tested_levels = 0;
  for (Index level = 0; level < levels.count(); ++level) {
    const bool takes_part = levels.sizes[level] >= Spread::fewest_units;
    spread.variances[level] /= takes_part ? static_cast<double>(levels.sizes[level] - 1) : not_a_number;
    tested_levels += takes_part ? 1 : 0;
  }
  if (tested_levels < 2 || permutations == 0) return spread;

  // The scores' mean in each level is its variance. The mean plain distance would grow with the level's size.
  std::vector<double> scores;
  std::vector<Index> their_levels;
  std::vector<Index> their_strata;
  for (Index unit = 0; unit < levels.items(); ++unit) {
    const Index level = levels.of[unit];
    if (levels.sizes[level] < Spread::fewest_units) continue;
    const auto n = static_cast<double>(levels.sizes[level]);
    scores.push_back(((n - 1.5) * n * squares[unit] / (n - 1.0) - 0.5 * spread.variances[level]) / (n - 2.0));
    their_levels.push_back(level);
    their_strata.push_back(strata.of[unit]);
  }
  spread.p_value = anova_p_value(context, std::move(scores), Classes(std::move(their_levels)),
                                 Classes(std::move(their_strata)), permutations, seed, sums.rounding);
  return spread;
}

}  // namespace mmdkit::associate

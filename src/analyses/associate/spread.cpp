#include "analyses/associate/spread.hpp"

#include <cmath>

#include "inference/driver.hpp"

namespace mmdkit::associate {
namespace {

/// Scores, with the level and the stratum of each.
struct Scores {
  std::vector<double> values;
  std::vector<Index> levels;
  std::vector<Index> strata;
};

/// The means of equal random bins of scores, each of one level and one stratum. Permuting those keeps the
/// test's level, and takes no longer for more units. Each level fills at least 8 bins in each of its strata,
/// so the scores that are left over are few.
Scores in_bins(Scores scores, std::uint64_t seed) {
  const Classes cells =
      Classes(scores.strata).split_by(std::vector<double>(scores.levels.begin(), scores.levels.end()));
  const Index size = std::min(cells.items() / 256, std::ranges::min(cells.sizes) / 8);
  if (size <= 1) return scores;
  Scores bins;
  std::vector<double> sums(cells.count());
  std::vector<Index> counts(cells.count());
  for (const Index unit : cells.shuffled(Stream(seed, "spread bins"))) {
    const Index cell = cells.of[unit];
    sums[cell] += scores.values[unit];
    if (++counts[cell] % size != 0) continue;
    bins.values.push_back(std::exchange(sums[cell], 0.0) / static_cast<double>(size));
    bins.levels.push_back(scores.levels[unit]);
    bins.strata.push_back(scores.strata[unit]);
  }
  return bins;
}

/// Collective. The permutation test of the squares between the levels' mean scores.
double anova_p_value(const Context& context, Scores given, Index permutations, std::uint64_t seed,
                     double rounding) {
  std::vector<double>& scores = given.values;
  const Classes levels(std::move(given.levels));
  const Classes strata(std::move(given.strata));
  const double mean = std::reduce(scores.begin(), scores.end()) / static_cast<double>(scores.size());
  // The scores are taken in units of their rounding error, since their squares could overflow or underflow.
  double total = 0.0;
  for (double& score : scores) total += std::pow(score = (score - mean) / rounding, 2);
  const auto between = [&](std::span<const Index> order) {
    std::vector<double> sums(levels.count());
    for (Index unit = 0; unit < levels.items(); ++unit) sums[levels.of[unit]] += scores[order[unit]];
    double squares = 0.0;
    for (Index level = 0; level < levels.count(); ++level)
      squares += sums[level] * sums[level] / static_cast<double>(std::max<Index>(levels.sizes[level], 1));
    return squares;
  };
  const double noise = std::sqrt(static_cast<double>(levels.items()));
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
  Spread spread{levels.sizes, levels.sums(squares), squares};
  for (double& distance : spread.distances) distance = std::sqrt(std::max(distance, 0.0));
  Index tested_levels = 0;
  for (Index level = 0; level < levels.count(); ++level) {
    const bool takes_part = levels.sizes[level] >= Spread::fewest_units;
    spread.variances[level] /= takes_part ? static_cast<double>(levels.sizes[level] - 1) : not_a_number;
    tested_levels += takes_part ? 1 : 0;
  }
  if (tested_levels < 2 || permutations == 0) return spread;

  // The scores' mean in each level is its variance. The mean plain distance would grow with the level's size.
  Scores scores;
  for (Index unit = 0; unit < levels.items(); ++unit) {
    const Index level = levels.of[unit];
    if (levels.sizes[level] < Spread::fewest_units) continue;
    const auto n = static_cast<double>(levels.sizes[level]);
    scores.values.push_back(((n - 1.5) * n * squares[unit] / (n - 1.0) - 0.5 * spread.variances[level]) /
                            (n - 2.0));
    scores.levels.push_back(level);
    scores.strata.push_back(strata.of[unit]);
  }
  spread.p_value =
      anova_p_value(context, in_bins(std::move(scores), seed), permutations, seed, sums.rounding);
  return spread;
}

}  // namespace mmdkit::associate

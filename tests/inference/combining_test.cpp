#include "inference/combining.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "inference/corrections.hpp"
#include "inference/distributions.hpp"

namespace mmdkit {
namespace {

TEST(Rarity, FollowsTheTailOfAnExponentialDistribution) {
  // These quantiles have nearly the mean 1, the deviation 1 and the skewness 2.
  std::vector<double> draws(200'000);
  for (std::size_t i = 0; i < draws.size(); ++i)
    draws[i] = -std::log((static_cast<double>(i) + 0.5) / 200'000);
  const Rarity rarity(draws, 0.0);
  // The cube root is good to a few per cent here.
  for (const double value : {1.0, 3.0, 5.0})
    EXPECT_NEAR(normal_tail(rarity.deviate(value)) / std::exp(-value), 1.0, 0.04);
}

TEST(Combination, IsNotSwayedByAStatisticThatVariesByRoundingAlone) {
  Stream random(0, "draws");
  std::vector<NullDraws> statistics{{{}, 1e-15}, {{}, 1e-15}};
  for (int number = 0; number < 200; ++number) {
    statistics[0].statistics.push_back(static_cast<double>(number % 50) + (number == 0 ? 47.5 : 0.0));
    statistics[1].statistics.push_back(1.0 + 1e-16 * random.normal());
  }
  Combination combination{{2.0, 1.0}};
  combination.calibrate({200}, statistics);
  // The observed one is reached by itself, and by the four draws each of 48 and 49.
  EXPECT_EQ(combination.scores(statistics, true).p_value(), 9.0 / 200.0);
}

TEST(Combination, HoldsTheLevelWhenItStopsEarly) {
  DrawPlan plan = DrawPlan::random(999, 20);
  plan.pilot = pilot_draws;
  int rejected = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Stream random(seed, "null");
    const BatchStatistic statistics{[&](const Context& /*context*/, Range numbers) {
      std::vector<NullDraws> both(2);
      for (Index number = numbers.begin; number < numbers.end; ++number) {
        both[0].statistics.push_back(std::exp(random.normal()));
        both[1].statistics.push_back(random.uniform());
      }
      return both;
    }};
    Combination combination{{2.0, 1.0}};
    const auto all = draw_null({}, plan, combined(statistics, plan, combination));
    rejected += rejects(all[0].tally(plan).p_value(), 0.05) ? 1 : 0;
  }
  EXPECT_NEAR(rejected, 100, 30);  // Three standard errors.
}

TEST(DrawingOn, EndsWithAFloorThatTheCorrectionCanPass) {
  for (const Adjust method : {Adjust::holm, Adjust::bh}) {
    for (const Index hits : {1, 7, 300}) {
      // Beside the hits, which no draw reaches, 20 tests have small p-values by chance.
      DrawingOn rounds({}, method, 1000);
      const auto floor = [&] { return 1.0 / static_cast<double>(rounds.draws() + 1); };
      const auto p_value = [&](Index test) { return test < hits ? floor() : 10.0 * floor(); };
      std::vector<Index> open = indices({0, hits + 20});
      while (rounds.goes_on(open, p_value)) {
      }
      EXPECT_LE(floor(), 0.05 / 1000.0 * static_cast<double>(method == Adjust::bh ? hits : 1));
    }
  }
}

/// The discoveries among 3,000 tests, of which the first `shifted` have normal scores of mean 3.5: with exact
/// p-values, and with those of the draws that DrawingOn gives.
std::array<Index, 2> discoveries_exact_and_drawn(Index shifted, std::uint64_t seed) {
  constexpr Index tests = 3000;
  Stream random(seed, "scores");
  std::vector<double> exact(tests);
  // The numbers of the first draws that reach each test.
  Matrix arrivals(tests, enough_reached_among_many);
  for (Index i = 0; i < tests; ++i) {
    exact[i] = 0.5 * std::erfc((random.normal() + (i < shifted ? 3.5 : 0.0)) / std::numbers::sqrt2);
    double number = 0.0;
    for (double& arrival : arrivals.row(i))
      arrival = number += std::ceil(std::log(random.uniform()) / std::log1p(-exact[i]));
  }
  std::vector<double> drawn(tests);
  std::vector<Index> open = indices({0, tests});
  DrawingOn rounds({}, Adjust::bh, tests);
  for (bool more = true; more; more = rounds.goes_on(open, [&](Index i) { return drawn[i]; })) {
    const auto draws = static_cast<double>(rounds.draws());
    for (const Index i : open) {
      const std::span<const double> row = arrivals.row(i);
      const auto reached = static_cast<double>(std::ranges::upper_bound(row, draws) - row.begin());
      drawn[i] = row.back() <= draws ? reached / row.back() : (1.0 + reached) / (1.0 + draws);
    }
  }
  const auto found = [](std::span<const double> p_values) {
    return std::ranges::count_if(adjust_p_values(p_values, Adjust::bh), [](double p) { return p <= 0.05; });
  };
  return {found(exact), found(drawn)};
}

TEST(DrawingOn, FindsNearlyAllThatExactPValuesWould) {
  for (const Index shifted : {30, 150, 600}) {
    Index exact = 0;
    Index drawn = 0;
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      const auto [of_exact, of_drawn] = discoveries_exact_and_drawn(shifted, seed);
      exact += of_exact;
      drawn += of_drawn;
    }
    EXPECT_NEAR(static_cast<double>(drawn) / static_cast<double>(exact), 1.0, 0.04) << shifted;
  }
}

TEST(DrawingOn, KeepsToACap) {
  std::vector<Index> open{0};
  EXPECT_FALSE(
      DrawingOn({{}, /*is_capped=*/true}, Adjust::holm, 1000).goes_on(open, [](Index) { return 0.0; }));
}

}  // namespace
}  // namespace mmdkit

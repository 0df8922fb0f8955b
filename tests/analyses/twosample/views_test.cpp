#include <gtest/gtest.h>

#include <cmath>

#include "analyses/twosample/test.hpp"
#include "support/samples.hpp"

namespace mmdkit::twosample {
namespace {

constexpr int runs = 600;
/// Three standard errors of a rate of 5%.
constexpr double level_error = 0.027;

/// How often the default test rejects the samples that `draw` makes from a seed.
template <typename Draw>
double rate_of_rejection(const Draw& draw, Index bins = PermutationOptions::automatic_bins,
                         int count = runs) {
  int rejected = 0;
  for (int run = 0; run < count; ++run) {
    const auto seed = static_cast<std::uint64_t>(run);
    const TestOptions options{{.permutations = 39, .seed = seed, .bins = bins}};
    rejected += two_sample_test({}, draw(seed), options).reject.value_or(false) ? 1 : 0;
  }
  return static_cast<double>(rejected) / count;
}

template <typename LevelOf>
Factor factor_by_row(Index rows, const LevelOf& level_of) {
  Factor factor{"level"};
  for (Index row = 0; row < rows; ++row) {
    factor.codes.push_back(level_of(row));
    factor.levels.resize(std::max<Index>(std::ssize(factor.levels), level_of(row) + 1));
  }
  return factor;
}

/// Moves the rows of each level by a random step of that deviation.
void add_level_effects(Matrix& values, const Factor& factor, double deviation, std::uint64_t seed) {
  const Matrix effects = normal_rows(std::ssize(factor.levels), values.columns(), ~seed);
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index j = 0; j < values.columns(); ++j) values(i, j) += deviation * effects(factor.codes[i], j);
  }
}

/// Three sites lie far apart, and X is mostly in the first.
TwoSamples samples_of_sites(Matrix values, Index m, std::uint64_t seed) {
  const Factor sites = factor_by_row(values.rows(), [&](Index row) { return row < m / 2 ? 0 : row % 3; });
  add_level_effects(values, sites, 20.0, seed);
  return {matrix_source(std::move(values)), m, sites};
}

TEST(Views, HoldTheLevel) {
  for (const Index m : {20, 5}) {
    const auto draw = [m](std::uint64_t seed) {
      return TwoSamples{matrix_source(normal_rows(40, 4, seed)), m};
    };
    EXPECT_NEAR(rate_of_rejection(draw), 0.05, level_error) << m;
  }
}

TEST(Views, HoldTheLevelWithTiesAndAConstantFeature) {
  const auto draw = [](std::uint64_t seed) {
    Matrix values = normal_rows(40, 3, seed);
    for (double& value : values.values()) value = 1e6 + std::round(0.7 * value);
    for (Index i = 0; i < values.rows(); ++i) values(i, 0) = 0.1;
    return TwoSamples{matrix_source(std::move(values)), 15};
  };
  EXPECT_NEAR(rate_of_rejection(draw), 0.05, level_error);
}

TEST(Views, HoldTheLevelWithinStrata) {
  const auto draw = [](std::uint64_t seed) { return samples_of_sites(normal_rows(60, 3, seed), 24, seed); };
  EXPECT_NEAR(rate_of_rejection(draw), 0.05, level_error);
}

TEST(Views, HoldTheLevelOnBinsOfSortedRowsWithinStrata) {
  const auto draw = [](std::uint64_t seed) {
    Matrix values = normal_rows(130, 1, seed);
    std::ranges::sort(values.values().first(50));
    std::ranges::sort(values.values().subspan(50), std::greater());
    const Factor sites = factor_by_row(130, [&](Index row) { return values(row, 0) > 0.3 ? 1 : 0; });
    return TwoSamples{matrix_source(std::move(values)), 50, sites};
  };
  EXPECT_NEAR(rate_of_rejection(draw, /*bins=*/20), 0.05, level_error);
}

TEST(Views, NearlyHoldTheLevelWhenOneGroupHasTenTimesTheReplicates) {
  for (const bool has_strata : {false, true}) {
    // X has 6 subjects of 2 rows, and Y has 10 of 20.
    const auto draw = [&](std::uint64_t seed) {
      const Factor subjects =
          factor_by_row(212, [](Index row) { return row < 12 ? row / 2 : 6 + (row - 12) / 20; });
      const Factor sites = factor_by_row(212, [&](Index row) { return subjects.codes[row] % 2; });
      Matrix values = normal_rows(212, 5, seed);
      add_level_effects(values, subjects, 0.3, seed);
      return TwoSamples{matrix_source(std::move(values)), 12, has_strata ? sites : Factor(), subjects};
    };
    EXPECT_LT(rate_of_rejection(draw), 0.09) << has_strata;
  }
}

TEST(Views, FindASmallGroupThatIsHalfAsWideAtSitesFarApart) {
  const auto draw = [](std::uint64_t seed) {
    Matrix values = normal_rows(120, 20, seed);
    for (double& value : values.values().first(Index{20} * 20)) value *= 0.5;
    return samples_of_sites(std::move(values), 20, seed);
  };
  EXPECT_GE(rate_of_rejection(draw, 0, 40), 0.95);
}

TEST(Bins, AreEqualWithinEachSetAndHoldEachUnitOnce) {
  Stream random(0, "designs");
  for (int trial = 0; trial < 40; ++trial) {
    const Index rows = 2001 + random.below(3000);
    const Index m = 10 + random.below(trial % 2 == 0 ? 100 : rows / 2);
    const Index strata = 1 + random.below(3);
    const Design design(
        m, rows - m, trial % 4 < 2 ? Factor() : factor_by_row(rows, [&](Index row) { return row % strata; }));
    const Bins bins(design, BinSizes::of(design, PermutationOptions::automatic_bins, 999).value(), trial);
    EXPECT_LE(bins.count(), most_automatic_bins);
    std::vector<Index> order = bins.order.unpacked();
    EXPECT_EQ(*std::max_element(order.begin(), order.begin() + m), m - 1);
    std::ranges::sort(order);
    EXPECT_EQ(order, indices({0, rows}));
    for (const Design::Block& set : bins.design.blocks()) {
      if (set.in_x == 0 || set.in_x == std::ssize(set.units)) continue;
      for (const Index bin : set.units) {
        EXPECT_EQ(bins.units[bin], bins.units[set.units[0]]);
        EXPECT_EQ(design.stratum_of(bins.order[bins.starts[bin + 1] - 1]), bins.strata[set.units[0]]);
      }
    }
  }
}

TEST(Interval, CoversTheDifferenceOfOneFeature) {
  for (const double shift : {0.0, 0.3, 0.6, 1.5}) {
    // For normal rows of variance 1 and the bandwidth 1, E k(x, y) is exp(-shift^2 / 6) / sqrt(3).
    const double truth = 2.0 / std::sqrt(3.0) * (1.0 - std::exp(-shift * shift / 6.0));
    int covered = 0;
    for (std::uint64_t seed = 0; seed < 1000; ++seed) {
      Matrix values = normal_rows(60, 1, seed);
      for (double& value : values.values().first(30)) value += shift;
      const TestResult result = two_sample_test({}, {matrix_source(std::move(values)), 30},
                                                {{.permutations = 0}, {.bandwidth = 1.0}});
      const auto [low, high] = result.interval.value();
      covered += low <= truth && truth <= high ? 1 : 0;
    }
    EXPECT_GE(covered, 930) << shift;  // Three standard errors below 95%.
  }
}

}  // namespace
}  // namespace mmdkit::twosample

#include <gtest/gtest.h>

#include "analyses/twosample/test.hpp"
#include "mmdkit/error.hpp"
#include "support/samples.hpp"

namespace mmdkit::twosample {
namespace {

/// Within three standard errors of 5%.
template <typename Rejects>
void expect_level(const Rejects& rejects) {
  constexpr int draws = 1000;
  int count = 0;
  for (std::uint64_t seed = 0; seed < draws; ++seed) count += rejects(seed) ? 1 : 0;
  EXPECT_NEAR(static_cast<double>(count) / draws, 0.05, 0.021);
}

/// Rows that are sorted within each sample, as files often are.
TwoSamples sorted_samples(Index m, Index n, std::uint64_t seed) {
  Matrix values = normal_rows(m + n, 1, seed);
  std::ranges::sort(values.values().first(m));
  std::ranges::sort(values.values().subspan(m));
  return {matrix_source(std::move(values)), m};
}

/// Runs of `size` rows share a level, and an effect far larger than their noise.
Factor add_runs(Matrix& values, Index size, Index levels, std::uint64_t seed) {
  Factor runs{"run", std::vector<std::string>(levels)};
  const Matrix effects = normal_rows(levels, 1, ~seed);
  for (Index row = 0; row < values.rows(); ++row) {
    runs.codes.push_back(row / size % levels);
    values(row, 0) += 5.0 * effects(runs.codes.back(), 0);
  }
  return runs;
}

TEST(Bins, HoldTheLevelForSortedRowsWithSomeLeftOver) {
  expect_level([](std::uint64_t seed) {
    return *two_sample_test({}, sorted_samples(71, 40, seed),
                            {{.permutations = 39, .seed = seed, .bins = 16}})
                .reject;
  });
}

TEST(Landmarks, HoldTheLevelForSortedRowsOfUnequalSizes) {
  expect_level([](std::uint64_t seed) {
    return *two_sample_test({}, sorted_samples(60, 12, seed),
                            {{.permutations = 39, .seed = seed, .landmarks = 4}})
                .reject;
  });
}

TEST(Landmarks, HoldTheLevelWithinStrata) {
  expect_level([](std::uint64_t seed) {
    Matrix values = normal_rows(60, 2, seed);
    const Factor sites = add_runs(values, 20, 2, seed);
    const TwoSamples samples{matrix_source(std::move(values)), 28, sites};
    return *two_sample_test({}, samples, {{.permutations = 39, .seed = seed, .landmarks = 8}}).reject;
  });
}

TEST(Landmarks, HoldTheLevelForReplicates) {
  expect_level([](std::uint64_t seed) {
    Matrix values = normal_rows(60, 2, seed);
    const Factor people = add_runs(values, 3, 20, seed);
    const TwoSamples samples{matrix_source(std::move(values)), 30, {}, people};
    return *two_sample_test({}, samples, {{.permutations = 39, .seed = seed, .landmarks = 8}}).reject;
  });
}

TEST(FasterTests, RefuseAKernelThatIsNotComputedFromRows) {
  const Design design(8, 8);
  const KernelPlan plan(KernelOptions{KernelKind::precomputed});
  for (const PermutationOptions& options :
       {PermutationOptions{.bins = 4}, PermutationOptions{.landmarks = 4}}) {
    EXPECT_THROW(TestLabelings(design, plan, options), Error);
  }
}

TEST(FasterTests, HoldTheLevelAfterASweep) {
  for (const PermutationOptions& faster :
       {PermutationOptions{.bins = 16}, PermutationOptions{.landmarks = 6}}) {
    expect_level([&](std::uint64_t seed) {
      SweepOptions options{faster};
      options.permutations = 39;
      options.seed = seed;
      options.grid = 3;
      return *sweep({}, sorted_samples(30, 21, seed), options).reject;
    });
  }
}

}  // namespace
}  // namespace mmdkit::twosample

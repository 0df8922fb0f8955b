// The weights against the optimality conditions of their program, with its matrix written out in full.

#include <gmock/gmock.h>

#include <numeric>

#include "analyses/kmm/kmm.hpp"
#include "analyses/kmm/problems.hpp"

namespace mmdkit::weighting {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

// The training rows fill more than one tile row.
constexpr Index m = 160;
constexpr Index n = 70;

using PairKernel = std::function<double(Index, Index)>;

struct Assessment {
  double mmd2 = 0.0;
  double objective = 0.0;
  /// The objective's gradient, times m^2 / 2.
  std::vector<double> gradient;
};

Assessment assess(const PairKernel& kernel, const std::vector<double>& weights, double ridge) {
  const auto mass = [&](Index row) { return row < m ? weights[row] / m : -1.0 / n; };
  Assessment found;
  for (Index i = 0; i < m + n; ++i) {
    double witness = 0.0;
    for (Index j = 0; j < m + n; ++j) witness += kernel(i, j) * mass(j);
    found.mmd2 += mass(i) * witness;
    if (i < m) found.gradient.push_back(m * witness + ridge * weights[i]);
  }
  found.objective =
      found.mmd2 + ridge * std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) / (m * m);
  return found;
}

/// No weight that can fall has a larger gradient than one that can rise, and the sum's slack counts as a
/// weight whose gradient is 0.
void expect_optimal(const Matrix& rows, const PairKernel& kernel, KmmOptions options) {
  options.tolerance = 1e-12;
  const KmmResult result = match_means({}, {view_source(rows.view()), m}, options);
  const Assessment found = assess(kernel, result.weights, options.ridge);

  const double excess = std::accumulate(result.weights.begin(), result.weights.end(), 0.0) / m - 1.0;
  double least_rising = excess > 1e-9 - options.epsilon ? 0.0 : HUGE_VAL;
  double most_falling = excess < options.epsilon - 1e-9 ? 0.0 : -HUGE_VAL;
  for (Index i = 0; i < m; ++i) {
    const double weight = result.weights[i];
    ASSERT_TRUE(0.0 <= weight && weight <= options.max_weight);
    if (weight < options.max_weight - 1e-6) least_rising = std::min(least_rising, found.gradient[i]);
    if (weight > 1e-6) most_falling = std::max(most_falling, found.gradient[i]);
  }
  EXPECT_TRUE(result.converged);
  EXPECT_LE(std::abs(excess), options.epsilon + 1e-12);
  // Gradients start at about 10, and the gap may be quadratic in what remains of them.
  EXPECT_LE(most_falling, least_rising + 1e-4);
  EXPECT_NEAR(result.mmd2, found.mmd2, 1e-10);
  EXPECT_NEAR(result.objective, found.objective, 1e-10);
}

void expect_optimal_with_gaussian(Index features, double sigma, KmmOptions options) {
  const Matrix rows = shifted_samples(m, n, features);
  options.kernel.bandwidth = sigma;
  expect_optimal(
      rows, [&](Index i, Index j) { return gaussian(rows, i, j, sigma); }, options);
}

TEST(Weights, AreOptimalWithTheDefaults) { expect_optimal_with_gaussian(3, 1.5, {}); }

TEST(Weights, AreOptimalAtTheirCap) { expect_optimal_with_gaussian(3, 1.5, {.max_weight = 1.5}); }

TEST(Weights, AreOptimalWithoutARidge) { expect_optimal_with_gaussian(4, 0.7, {.ridge = 0.0}); }

TEST(Weights, AreOptimalForWideRowsWhoseTilesAreKept) { expect_optimal_with_gaussian(40, 4.0, {}); }

TEST(Weights, AreOptimalWhenTheirMeanMayMove) {
  for (const double epsilon : {0.01, 0.9}) expect_optimal_with_gaussian(3, 0.7, {.epsilon = epsilon});
}

TEST(Weights, AreExactWhenEveryRowIsALandmark) { expect_optimal_with_gaussian(4, 0.7, {.landmarks = m + n}); }

TEST(Weights, AreOptimalForKernelsThatNeedCentring) {
  const Matrix rows = shifted_samples(m, n, 3);
  const PairKernel energy = [&](Index i, Index j) {
    return -std::sqrt(plain_pair(Geometry::squared_distance, rows.row(i), rows.row(j)));
  };
  const PairKernel linear = [&](Index i, Index j) {
    return plain_pair(Geometry::dot_product, rows.row(i), rows.row(j));
  };
  expect_optimal(rows, energy, {.kernel = {KernelKind::energy}});
  expect_optimal(rows, linear, {.kernel = {KernelKind::linear}});
}

TEST(Weights, ThatStopShortAreWithinTheirGapOfTheMinimum) {
  const Matrix rows = shifted_samples(m, n, 4);
  const PairKernel kernel = [&](Index i, Index j) { return gaussian(rows, i, j, 0.7); };
  KmmOptions options{.kernel = {.bandwidth = 0.7}, .tolerance = 1e-12};
  const KmmResult best = match_means({}, {view_source(rows.view()), m}, options);
  const Context context;
  options.max_iterations = 2;

  const KmmResult early = match_means(context, {view_source(rows.view()), m}, options);

  const double above = assess(kernel, early.weights, options.ridge).objective -
                       assess(kernel, best.weights, options.ridge).objective;
  EXPECT_GT(above, 0.0);
  EXPECT_LE(above, early.duality_gap);
  EXPECT_FALSE(early.converged);
  EXPECT_THAT(context.log->warnings(), Contains(HasSubstr("not converged after 2 iterations")));
}

TEST(Weights, BalanceTwoClustersInTheTestProportions) {
  // The rows are 0, 0, 0, 10 and 0, 10, 10, 10: each has variance 25, and the means are 5 apart.
  const std::array<double, 8> rows{0, 0, 0, 10, 0, 10, 10, 10};

  const KmmResult result = match_means({}, {view_source({rows.data(), 8, 1, 1}), 4},
                                       {.kernel = {.bandwidth = 1.0}, .ridge = 1e-9, .tolerance = 1e-14});

  EXPECT_NEAR(result.weights[3], 3.0, 1e-6);
  EXPECT_NEAR(result.balance[0].before.value_or(not_a_number), -1.0, 1e-15);
  EXPECT_NEAR(result.balance[0].after.value_or(not_a_number), 0.0, 1e-6);
}

TEST(Weights, AreRefusedForKernelsThatMakeNoProgram) {
  EXPECT_THAT([] { validate(KmmOptions{.kernel = {KernelKind::precomputed}}); },
              ThrowsMessage<Error>(HasSubstr("other than precomputed")));
  EXPECT_THAT(([] { validate(KmmOptions{.kernel = {KernelKind::energy}, .epsilon = 0.1}); }),
              ThrowsMessage<Error>(HasSubstr("the energy kernel")));
}

}  // namespace
}  // namespace mmdkit::weighting

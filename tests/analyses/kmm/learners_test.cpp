// The learners against fits that can be worked out by hand.

#include "analyses/kmm/learners.hpp"

#include <gmock/gmock.h>

namespace mmdkit::weighting {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Optional;
using testing::Pointwise;

using Numbers = std::vector<double>;

/// `x` has one feature, of as many training rows as there are weights and then of the test rows.
LearnerComparison learn(const Numbers& x, const Targets& targets, const Numbers& weights,
                        const KernelOptions& kernel = {KernelKind::linear}, double penalty = 1.0) {
  const KmmResult matched{.kernel = kernel_of(kernel).describe(), .weights = weights};
  return compare_learners({}, {view_source({x.data(), std::ssize(x), 1, 1}), std::ssize(weights)}, targets,
                          {.kernel = kernel}, matched, {penalty});
}

auto are(const Numbers& expected) { return Pointwise(DoubleNear(1e-10), expected); }

TEST(LeastSquares, FitsTheWeightedLine) {
  const LearnerComparison fits =
      learn({0, 1, 2, 3, 4}, {Learner::least_squares, {0, 1, 4, 9, 16}}, {1, 1, 2});

  // With equal weights the line is 2 x - 1/3. The weighted means are 5/4 and 9/4, and the slope is 23/11.
  EXPECT_THAT(fits.unweighted.predictions, are({17.0 / 3, 23.0 / 3}));
  EXPECT_THAT(fits.weighted.predictions, are({65.0 / 11, 8.0}));
  EXPECT_THAT(fits.unweighted.error, Optional(DoubleNear((100.0 + 625.0) / 9 / 2, 1e-9)));
  EXPECT_THAT(fits.label_variance, Optional(3.5 * 3.5));
}

TEST(LeastSquares, LeavesOutRowsWithNoLabel) {
  const LearnerComparison fits =
      learn({0, 1, 2, 3, 4}, {Learner::least_squares, {1, not_a_number, 5, not_a_number, 10}}, {1, 5, 2});

  EXPECT_THAT(fits.weighted.predictions, are({7.0, 9.0}));
  EXPECT_EQ(fits.scored_rows, 1);
  EXPECT_THAT(fits.weighted.error, Optional(DoubleNear(1.0, 1e-9)));
}

TEST(LeastSquares, PredictsTheMeanWhereTheWeightedRowsAreAllAlike) {
  const LearnerComparison fits = learn({1, 1, 2, 5}, {Learner::least_squares, {2, 6, 0, 0}}, {1, 3, 0});

  EXPECT_THAT(fits.weighted.predictions, are({5.0}));
}

TEST(RidgeRegression, ShrinksTheSlopeAndNotTheIntercept) {
  const LearnerComparison fits =
      learn({100, 101, 102, 103}, {Learner::ridge, {0, 1, 4, 9}}, {1, 1, 2}, {KernelKind::linear}, 3.0);

  // The slope is S_xy / (S_xx + penalty): 4 / (2 + 3), and with the weights 5.75 / (2.75 + 3).
  EXPECT_THAT(fits.unweighted.predictions, are({5.0 / 3 + 2 * 0.8}));
  EXPECT_THAT(fits.weighted.predictions, are({2.25 + 1.75}));
}

TEST(RidgeRegression, SolvesTheKernelSystemOfTwoRows) {
  const LearnerComparison fits =
      learn({0, 1, 3}, {Learner::ridge, {5, 1, 0}}, {2, 0.5}, {.bandwidth = 2.0}, 0.3);

  // f = c + a (k(0, .) - k(1, .)), and the residuals are penalty a / weight, with opposite signs.
  const auto k = [](double distance) { return std::exp(-distance * distance / 8.0); };
  const double a = (5.0 - 1.0) / (2.0 * (1.0 - k(1)) + 0.3 / 2 + 0.3 / 0.5);
  const double c = 5.0 - a * (1.0 - k(1) + 0.3 / 2);
  EXPECT_THAT(fits.weighted.predictions, are({c + a * (k(3) - k(2))}));
  EXPECT_EQ(fits.landmarks, 0);
}

TEST(Classifier, CutsHalfWayBetweenTheNearestRowsThatHaveWeight) {
  const LearnerComparison fits =
      learn({0, 2, 4, 9, 1.9, 2.1, 2.9, 3.1}, {Learner::svc, {0, 0, 1, 1, 0, 1, 1, 1}}, {1, 0, 1, 1},
            {KernelKind::linear}, 0.01);

  EXPECT_THAT(fits.unweighted.predictions, ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(fits.weighted.predictions, ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(fits.unweighted.error, Optional(0.5));
  EXPECT_THAT(fits.weighted.error, Optional(0.0));
}

TEST(Classifier, TellsThreeClustersApart) {
  const LearnerComparison fits =
      learn({0, 1, 10, 11, 20, 21, 20.5, 0.5, 10.5}, {Learner::svc, {0, 0, 1, 1, 2, 2, 2, 0, 1}},
            Numbers(6, 1.0), {.bandwidth = 2.0});

  EXPECT_THAT(fits.weighted.predictions, ElementsAre(2, 0, 1));
}

}  // namespace
}  // namespace mmdkit::weighting

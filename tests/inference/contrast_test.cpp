#include "inference/contrast.hpp"

#include <gtest/gtest.h>

#include <array>

namespace mmdkit {
namespace {

// The linear kernel on x = (0, 2, 7) and y = (1, 5). The means are 3 and 3, and the variances 13 and 8.
constexpr std::array values{0.0, 2.0, 7.0, 1.0, 5.0};
constexpr double mmd2 = -13.0 / 3.0 - 8.0 / 2.0;
// All sums are of a few small whole numbers.
constexpr double rounding = 1e-13;

/// For each row, its kernel values with the other rows, weighted.
std::vector<double> with_others(const std::array<double, 5>& weights) {
  std::vector<double> sums(5);
  for (Index i = 0; i < 5; ++i) {
    for (Index j = 0; j < 5; ++j) sums[i] += i == j ? 0.0 : values[i] * values[j] * weights[j];
  }
  return sums;
}

const std::vector<double> with_self{0.0, 4.0, 49.0, 1.0, 25.0};

/// With two rows marked.
double value_of(const Quadratic& quadratic, Index a, Index b) {
  return quadratic.form_factor * 2.0 * values[a] * values[b] + quadratic.per_row[a] + quadratic.per_row[b] +
         quadratic.constant;
}

TEST(Contrast, FromTheSumsOfUnits) {
  Measurement sums{{}, {}, with_others({1, 1, 1, 0, 0}), with_others({0, 0, 0, 1, 1}), with_self};
  estimate_difference(Design(3, 2), 0.05, sums);
  const Estimate& estimate = sums.estimate;
  EXPECT_NEAR(estimate.mmd2, mmd2, rounding);
  EXPECT_NEAR(estimate.mmd2_biased, 0.0, rounding);
  EXPECT_FALSE(estimate.variance);
}

TEST(Contrast, FromTheMarkedRows) {
  const Design design(3, 2);
  const std::vector<double> sums = with_others({1, 1, 1, 1, 1});
  EXPECT_NEAR(value_of(quadratic_of(Contrast::unbiased, design, {sums, with_self}), 3, 4), mmd2, rounding);
  // (0, 2) against (7, 1, 5) has the means 1 and 13 / 3.
  EXPECT_NEAR(value_of(quadratic_of(Contrast::centred, design, {sums, with_self}), 0, 1), 100.0 / 9.0,
              rounding);
}

TEST(Contrast, FromTheWeightsOfPairs) {
  const Design design(3, 2);
  const PairWeights weight(design);
  double sum = 0.0;
  for (Index i = 0; i < 5; ++i) {
    for (Index j = 0; j < 5; ++j) sum += weight(i, j) * values[i] * values[j];
  }
  EXPECT_NEAR(sum, mmd2, rounding);
}

TEST(Contrast, FromTheSumsOfFeatures) {
  EXPECT_NEAR(unbiased_contrast(Design(3, 2), {{15.0}, 79.0}, {{9.0}, 53.0}), mmd2, rounding);
}

TEST(Contrast, FromTheFormsOfAKernelWithAUnitDiagonal) {
  // k is 1 for equal letters, and else 0, on x = aab and y = ac. Of the pairs, 1/3 are equal in X, none in Y,
  // and 1/3 across.
  const GroupSums sums =
      LabelForms{.own = 2.0, .with_weights = 4.0, .weights = 11.0}.group_sums(Design(3, 2));
  EXPECT_NEAR(sums.mmd2(), 1.0 / 3.0 - 2.0 / 3.0, rounding);
  EXPECT_NEAR(sums.mmd2_biased(), 5.0 / 9.0 + 2.0 / 4.0 - 2.0 / 3.0, rounding);
}

TEST(Contrast, WithinStrataIsTheSameInEveryForm) {
  // The strata are (0, 2 | 1) and (7 | 5). So c = (1/3, 1/3, 1/2, -2/3, -1/2), c'c = 7/6, and the sum of c
  // times the values is 1.
  const Design design(3, 2, {"site", {"a", "b"}, {0, 0, 1, 0, 1}});
  const double expected = 36.0 / 49.0;
  const double scatter = design.label_scatter();
  const std::vector<double> sums = with_others({1.0 / 3.0, 1.0 / 3.0, 0.5, 1.0 / 3.0, 0.5});
  EXPECT_NEAR(value_of(quadratic_of(Contrast::centred, design, {sums, with_self}), 3, 4), expected, rounding);
  // The values sum to 6 in Y and 9 in X, and to 7 and 8 when weighted by those groups' shares.
  EXPECT_NEAR((LabelForms{6.0 * 6.0, 6.0 * 7.0, 7.0 * 7.0}.centred(scatter)), expected, rounding);
  EXPECT_NEAR(centred_contrast(scatter, std::array{8.0}, {{9.0}}), expected, rounding);
}

}  // namespace
}  // namespace mmdkit

// Screens against brute force. A control of 400 rows is shared by the groups, and a smaller one is not.
#include "analyses/screen/screen.hpp"

#include <gtest/gtest.h>

#include "support/brute_force.hpp"

namespace mmdkit::screen {
namespace {

constexpr Index group_size = 12;
constexpr double screen_sigma = 2.0;

/// Three groups and then the control. The first two features of group 0 are shifted far.
struct Experiment {
  explicit Experiment(Index controls, Index size = group_size)
      : rows(normal_rows(3 * size + controls, 4, 1)) {
    for (Index i = 0; i < size; ++i) {
      rows(i, 0) += 3.0;
      rows(i, 1) += 3.0;
    }
    cohort.values = view_source(rows.view());
    cohort.groups =
        numbered_factor(rows.rows(), 4, [&](Index row) { return std::min<Index>(row / size, 3); });
    options.kernel.bandwidth = screen_sigma;
    options.permutations = 299;
    options.is_capped = true;
  }

  [[nodiscard]] std::vector<Index> group(Index level) const { return indices(cohort.group_rows(level)); }
  [[nodiscard]] ScreenResult run(std::span<const FeatureSet> sets = {}) const {
    return screen({}, cohort, sets, options);
  }

  Matrix rows;
  Cohort cohort;
  ScreenOptions options;
};

/// No random labeling reaches the shifted group, whose p-value BH then multiplies by the three tests.
void expect_shifted_group_alone(const ScreenResult& result) {
  ASSERT_EQ(result.tested, 3);
  EXPECT_EQ(result.tests[0].group, 0);
  EXPECT_DOUBLE_EQ(result.tests[0].p_value.value_or(-1.0), 1.0 / 300);
  EXPECT_DOUBLE_EQ(result.tests[0].p_adjusted.value_or(-1.0), 3.0 / 300);
  EXPECT_EQ(result.discoveries, 1);
}

TEST(Screen, GivesEachGroupItsEstimates) {
  for (const Index controls : {40, 400}) {
    const Experiment data(controls);
    const Matrix gram = gaussian_gram(data.rows.view(), screen_sigma);

    const ScreenResult result = data.run();

    expect_shifted_group_alone(result);
    for (const ScreenTest& test : result.tests)
      EXPECT_NEAR(test.mmd2, brute_mmd2(gram, data.group(test.group), data.group(3)), mean_rounding);
  }
}

TEST(Screen, TakesEveryLabelingOfSmallGroups) {
  const Experiment data(5, 5);
  const Matrix gram = gaussian_gram(data.rows.view(), screen_sigma);

  const ScreenResult result = data.run();

  ASSERT_EQ(result.tested, 3);
  for (const ScreenTest& test : result.tests)
    EXPECT_DOUBLE_EQ(test.p_value.value_or(-1.0),
                     enumerated_p_value(gram, data.group(test.group), data.group(3)));
}

TEST(Screen, ComparesWithinStrata) {
  Experiment data(400);
  // Stratum 0 has 4 rows of each group and 134 controls, and stratum 1 has 8 and 266.
  const auto stratum_of = [](Index row) { return row % 3 == 0 ? 0 : 1; };
  const double group_fractions[] = {4.0 / 138, 8.0 / 274};
  data.cohort.strata = numbered_factor(data.rows.rows(), 2, stratum_of);
  const Matrix gram = gaussian_gram(data.rows.view(), screen_sigma);

  const ScreenResult result = data.run();

  expect_shifted_group_alone(result);
  for (const ScreenTest& test : result.tests) {
    // The statistic is c'Kc / (c'c)^2, for the labels c less their stratum's mean.
    std::vector<double> c(gram.rows());
    for (const Index row : data.group(test.group)) c[row] = 1.0 - group_fractions[stratum_of(row)];
    for (const Index row : data.group(3)) c[row] = -group_fractions[stratum_of(row)];
    double form = 0.0;
    for (Index i = 0; i < gram.rows(); ++i) form += c[i] * plain_pair(Geometry::dot_product, gram.row(i), c);
    EXPECT_NEAR(test.statistic, form / std::pow(plain_pair(Geometry::dot_product, c, c), 2), mean_rounding);
  }
}

TEST(Screen, AveragesTheRowsOfEachSubject) {
  Experiment data(400);
  data.cohort.subjects = numbered_factor(436, 109, [](Index row) { return row / 4; });
  const Matrix gram = subject_gram(gaussian_gram(data.rows.view(), screen_sigma), 4);

  const ScreenResult result = data.run();

  expect_shifted_group_alone(result);
  for (const ScreenTest& test : result.tests) {
    EXPECT_NEAR(test.mmd2, brute_mmd2(gram, indices({3 * test.group, 3 * test.group + 3}), indices({9, 109})),
                mean_rounding);
  }
}

TEST(Screen, TestsADecoyAgainstTheOtherControls) {
  Experiment data(400);
  data.cohort.decoys = numbered_factor(436, 1, [](Index row) { return row >= 426 ? 0 : -1; });

  const DecoyCheck check = data.run().decoys.value_or(DecoyCheck());

  ASSERT_EQ(check.tested, 1);
  EXPECT_NEAR(
      check.tests[0].mmd2,
      brute_mmd2(gaussian_gram(data.rows.view(), screen_sigma), indices({426, 436}), indices({36, 426})),
      mean_rounding);
}

TEST(Screen, TestsEachSetOnItsOwnFeatures) {
  Experiment data(20);
  data.options.min_size = 2;
  data.options.random_sets = 9;
  const FeatureSet sets[] = {{"shifted", 2, 2, {0, 1}}, {"plain", 2, 2, {2, 3}}, {"small", 1, 1, {0}}};

  const ScreenResult result = data.run(sets);

  ASSERT_EQ(result.tests.size(), 9U);
  EXPECT_EQ(result.tested, 6);
  EXPECT_EQ(result.tests[0].group, 0);
  EXPECT_EQ(result.tests[0].set, 0);
  for (const ScreenTest& test : result.tests) {
    EXPECT_EQ(test.obstacle.empty(), test.set != 2);
    if (test.set == 2) continue;
    const Matrix gram =
        gaussian_gram(data.rows.view().block({0, 56}, {2 * test.set, 2 * test.set + 2}), screen_sigma);
    EXPECT_NEAR(test.mmd2, brute_mmd2(gram, data.group(test.group), data.group(3)), mean_rounding);
  }
}

}  // namespace
}  // namespace mmdkit::screen

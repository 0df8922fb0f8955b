// The witness and each feature's own test against brute force.
#include "analyses/explain/explain.hpp"

#include <gtest/gtest.h>

#include "support/brute_force.hpp"

namespace mmdkit::explain {
namespace {

/// Normal rows, in the first m of which feature 1 is shifted.
Matrix shifted_feature(Index m, Index n, Index features) {
  Matrix rows = normal_rows(m + n, features, 1);
  for (Index i = 0; i < m; ++i) rows(i, 1) += 3.0;
  return rows;
}

ExplainResult explain_rows(MatrixView rows, Index m, const ExplainOptions& options,
                           const SourcePointer& points = nullptr) {
  Cohort cohort{.values = view_source(rows)};
  cohort.groups.levels = {"x", "y"};
  for (Index i = 0; i < rows.rows; ++i) cohort.groups.codes.push_back(i < m ? 0 : 1);
  if (points) cohort.points = std::make_shared<Cohort>(Cohort{.values = points});
  return explain({}, cohort, options);
}

MatrixView feature_of(const Matrix& rows, const FeatureEffect& effect) {
  return rows.view().block({0, rows.rows()}, {effect.feature, effect.feature + 1});
}

TEST(Explain, GivesTheWitnessAtTheSamplesAndAtFurtherPoints) {
  const Matrix rows = shifted_feature(70, 87, 3);
  const Matrix gram = gaussian_gram(rows.view(), 1.5);
  ExplainOptions options;
  options.kernel.bandwidth = 1.5;
  options.permutations = 0;

  const ExplainResult result = explain_rows(rows.view().row_block({0, 150}), 70, options,
                                            view_source(rows.view().row_block({150, 157})));

  ASSERT_EQ(result.witness.size(), 150U);
  ASSERT_EQ(result.witness_at.size(), 7U);
  const auto mean_over_others = [&](Index i, Range group) {
    std::vector<Index> others = indices(group);
    std::erase(others, i);
    return gram_mean(gram, {i}, others);
  };
  for (Index i = 0; i < 157; ++i) {
    EXPECT_NEAR(i < 150 ? result.witness[i].value : result.witness_at[i - 150],
                mean_over_others(i, {0, 70}) - mean_over_others(i, {70, 150}), mean_rounding);
  }
}

TEST(Explain, TestsEachFeatureUnderItsOwnMedian) {
  const Matrix rows = shifted_feature(4, 6, 3);

  const auto effects = explain_rows(rows.view(), 4, {}).parts.front().features.effects;

  ASSERT_EQ(effects.size(), 3U);
  EXPECT_EQ(effects[0].feature, 1);
  for (const FeatureEffect& effect : effects) {
    const double sigma = median_distance(feature_of(rows, effect));
    const Matrix gram = gaussian_gram(feature_of(rows, effect), sigma);
    EXPECT_NEAR(effect.bandwidth, sigma, mean_rounding);
    EXPECT_NEAR(effect.mmd2, brute_mmd2(gram, indices({0, 4}), indices({4, 10})), mean_rounding);
    EXPECT_DOUBLE_EQ(effect.p_value, enumerated_p_value(gram, indices({0, 4}), indices({4, 10})));
  }
}

TEST(Explain, SummarisesTheFeaturesOfManyRowsToNineDigits) {
  const Matrix rows = shifted_feature(200, 310, 2);
  ExplainOptions options;
  options.permutations = 39;
  options.adjust = FeatureAdjust::maxt;

  const auto effects = explain_rows(rows.view(), 200, options).parts.front().features.effects;

  ASSERT_EQ(effects.size(), 2U);
  // No random labeling reaches the shifted feature.
  EXPECT_EQ(effects[0].feature, 1);
  EXPECT_DOUBLE_EQ(effects[0].p_value, 1.0 / 40);
  for (const FeatureEffect& effect : effects) {
    const Matrix gram = gaussian_gram(feature_of(rows, effect), effect.bandwidth);
    EXPECT_NEAR(effect.mmd2, brute_mmd2(gram, indices({0, 200}), indices({200, 510})), 1e-9);
  }
}

TEST(Explain, SelectsTwoFeaturesThatDifferOnlyInTheirRelation) {
  Matrix rows = normal_rows(120, 5, 1);
  for (Index i = 0; i < 120; ++i) rows(i, 3) = i < 60 ? rows(i, 0) : -rows(i, 0);
  ExplainOptions options;
  options.permutations = 0;
  options.select = 2;

  const Selection selection = explain_rows(rows.view(), 60, options).selection.value_or(Selection());

  EXPECT_EQ(selection.kept, (std::vector<Index>{0, 3}));
}

}  // namespace
}  // namespace mmdkit::explain

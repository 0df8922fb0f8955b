// Sums of squares against trace(H K), with the projection H made by Gram-Schmidt.
#include "analyses/associate/associate.hpp"

#include "analyses/associate/two_tables.hpp"

#include <gtest/gtest.h>

#include "mmdkit/error.hpp"
#include "support/brute_force.hpp"

namespace mmdkit::associate {
namespace {

using DesignColumns = std::vector<std::vector<double>>;

constexpr double batch_sigma = 1.5;
/// A sum of squares is a difference of two sums of about 150^2 kernel values.
constexpr double ss_rounding = 1e-10;

/// A category whose row i has the level i / run % levels.
Variable category(Index rows, Index levels, Index run) {
  Variable term;
  term.name = "runs of " + std::to_string(run);
  for (Index level = 0; level < levels; ++level) term.levels.push_back(std::to_string(level));
  for (Index row = 0; row < rows; ++row) term.values.push_back(static_cast<double>(row / run % levels));
  return term;
}

/// trace(H K) for the design of an intercept and the terms, with numbers as straight lines.
double explained(const Matrix& gram, const std::vector<Variable>& terms) {
  DesignColumns columns{std::vector(gram.rows(), 1.0)};
  for (const Variable& term : terms) {
    if (!term.is_category()) columns.push_back(term.values);
    for (Index level = 1; level < std::ssize(term.levels); ++level) {
      for (double& value : columns.emplace_back(term.values)) value = value == static_cast<double>(level);
    }
  }
  const auto dot = [](auto&& a, auto&& b) { return plain_pair(Geometry::dot_product, a, b); };
  double trace = 0.0;
  for (auto column = columns.begin(); column != columns.end(); ++column) {
    for (auto earlier = columns.begin(); earlier != column; ++earlier) {
      const double overlap = dot(*earlier, *column) / dot(*earlier, *earlier);
      for (Index i = 0; i < gram.rows(); ++i) (*column)[i] -= overlap * (*earlier)[i];
    }
    for (Index i = 0; i < gram.rows(); ++i)
      trace += (*column)[i] * dot(gram.row(i), *column) / dot(*column, *column);
  }
  return trace;
}

/// Tests all but the last few `covariates` of the variables, with numbers as straight lines.
AssociateResult associate_with(const Cohort& cohort, const std::vector<Variable>& variables,
                               const AssociateOptions& options, Index covariates = 0) {
  Formula formula{.variables = variables, .linear = true};
  for (Index k = 0; k < std::ssize(variables); ++k)
    formula.terms.push_back({{k}, k + covariates < std::ssize(variables), variables[k].name});
  return associate({}, cohort.values, {formula, cohort.rows(), cohort.strata, cohort.subjects}, options);
}

/// Normal rows whose first feature follows `batch`.
struct Batches {
  Batches() {
    for (Index i = 0; i < rows.rows(); ++i) rows(i, 0) += 2.0 * batch.values[i];
    cohort.values = view_source(rows.view());
    gram = gaussian_gram(rows.view(), batch_sigma);
    options.kernel.bandwidth = batch_sigma;
    options.permutations = 39;
  }

  [[nodiscard]] AssociateResult run(const std::vector<Variable>& terms, Index covariates = 0) const {
    return associate_with(cohort, terms, options, covariates);
  }

  Matrix rows = normal_rows(150, 3, 1);
  Variable batch = category(150, 3, 20);
  Matrix gram;
  Cohort cohort;
  AssociateOptions options;
};

TEST(Associate, IsTheAnalysisOfVarianceUnderTheSquaredKernel) {
  // The means are 2, 5 and 11 about 6, so 3 (16 + 1 + 25) lies between the levels, and 3 x 2 within them.
  const double values[] = {1, 2, 3, 4, 5, 6, 10, 11, 12};
  Cohort cohort;
  cohort.values = view_source({values, 9, 1, 1});
  AssociateOptions options;
  options.kernel.kind = KernelKind::squared;

  const AssociateResult result = associate_with(cohort, {category(9, 3, 3)}, options);

  EXPECT_NEAR(result.terms[0].ss, 126.0, ss_rounding);
  EXPECT_NEAR(result.residual.ss, 6.0, ss_rounding);
  EXPECT_EQ(result.residual.df, 6);
  EXPECT_NEAR(result.terms[0].f, 63.0, 1e-8);
}

TEST(Associate, GivesALoneCategoryItsSumOfSquaresAndItsLevelsVariances) {
  const Batches data;

  const TermEffect effect = data.run({data.batch}).terms.at(0);

  EXPECT_NEAR(effect.ss, explained(data.gram, {data.batch}) - explained(data.gram, {}), ss_rounding);
  EXPECT_EQ(effect.p_value, 1.0 / 40);
  const std::vector<double> variances = effect.spread ? effect.spread->variances : std::vector<double>();
  ASSERT_EQ(variances.size(), 3U);
  for (Index level = 0; level < 3; ++level) {
    std::vector<Index> members = indices({0, 150});
    std::erase_if(members, [&](Index row) { return row / 20 % 3 != level; });
    EXPECT_NEAR(variances[level], 1.0 - gram_mean(data.gram, members, members, true), mean_rounding);
  }
}

TEST(Associate, GivesEachTermWhatItAddsToTheOthersAndTheStrata) {
  Batches data;
  const Variable sex = category(150, 2, 7);
  const Variable lane = category(150, 2, 1);
  data.cohort.strata = numbered_factor(150, 2, [](Index row) { return row % 2; });
  Variable age;
  age.name = "age";
  age.type = AttributeType::number;
  for (Index row = 0; row < 150; ++row) age.values.push_back(std::sqrt(row));
  const double all = explained(data.gram, {lane, data.batch, sex, age});

  const AssociateResult result = data.run({data.batch, sex, age}, 1);

  ASSERT_EQ(result.terms.size(), 2U);
  EXPECT_NEAR(result.terms[0].ss, all - explained(data.gram, {lane, sex, age}), ss_rounding);
  EXPECT_NEAR(result.terms[1].ss, all - explained(data.gram, {lane, data.batch, age}), ss_rounding);
  EXPECT_NEAR(result.residual.ss, 150.0 - all, ss_rounding);
  EXPECT_EQ(result.residual.df, 144);
  EXPECT_EQ(result.terms[0].p_value, 1.0 / 40);
}

TEST(Associate, AveragesTheRowsOfEachSubject) {
  Batches data;
  data.cohort.subjects = numbered_factor(150, 30, [](Index row) { return row / 5; });
  const Matrix gram = subject_gram(data.gram, 5);

  const AssociateResult result = data.run({data.batch});

  EXPECT_EQ(result.total.df, 29);
  EXPECT_NEAR(result.terms[0].ss, explained(gram, {category(30, 3, 4)}) - explained(gram, {}), ss_rounding);
}

TEST(Associate, GivesTheSameSumsUnderEitherNull) {
  Batches data;
  data.cohort.subjects = numbered_factor(150, 22, [](Index row) { return row / 7; });
  const std::vector terms{category(150, 2, 7), category(150, 3, 1)};
  const AssociateResult flipped = data.run(terms);
  data.options.null = TermNull::permutation;

  const AssociateResult permuted = data.run(terms);

  for (const int term : {0, 1}) {
    EXPECT_EQ(flipped.terms[term].null, TermNull::flips);
    EXPECT_NEAR(flipped.terms[term].ss, permuted.terms[term].ss, ss_rounding);
  }
  EXPECT_NEAR(flipped.residual_within.ss, permuted.residual_within.ss, ss_rounding);
}

TEST(Associate, FindsATableWhollyCorrelatedWithItself) {
  const Batches data;
  const TermModel model({{data.batch}, {{{0}, false}}}, 150, {}, {});
  const TwoTables tables{
      {data.cohort.values, data.cohort.values}, data.options.kernel, model, Classes::each_alone(150)};

  const TableEffect effect = associate_tables({}, tables, data.options);

  EXPECT_NEAR(effect.correlation, 1.0, ss_rounding);
  EXPECT_NEAR(effect.correlation_adjusted, 1.0, ss_rounding);
  EXPECT_NEAR(effect.partition.residual.ss, 150.0 - explained(data.gram, {data.batch}), ss_rounding);
  EXPECT_EQ(effect.p_value, 1.0 / 40);
}

TEST(Associate, RefusesATermThatFollowsFromAnother) {
  const Batches data;
  EXPECT_THROW((void)data.run({data.batch, category(150, 6, 10)}), Error);
}

}  // namespace
}  // namespace mmdkit::associate

// Each kind of column against brute force or a calculation by hand.
#include "analyses/drift/drift.hpp"

#include <gtest/gtest.h>

#include "support/brute_force.hpp"

namespace mmdkit::drift {
namespace {

/// The table views the values, which must outlive it.
void add_numbers(ColumnTable& table, const std::string& name, std::span<double> values) {
  Column& column = table.columns.emplace_back();
  column.name = name;
  column.numbers = values;
  table.rows = std::ssize(values);
}

/// The levels "0", "1", ... have the given counts.
void add_category(ColumnTable& table, const std::string& name, const std::vector<Index>& counts) {
  Column& column = table.columns.emplace_back();
  column.name = name;
  column.type = AttributeType::category;
  for (int level = 0; level < std::ssize(counts); ++level) {
    column.add_level(std::to_string(level), std::to_string(level));
    column.codes.insert(column.codes.end(), counts[level], level);
  }
  table.rows = std::ssize(column.codes);
}

DriftResult drift_between(const ColumnTable& a, const ColumnTable& b) {
  DriftOptions options;
  options.permutations = 299;
  return find_drift({}, a, {&b, 1}, options).front();
}

TEST(Drift, TakesEveryLabelingOfAFewNumbers) {
  Matrix values = normal_rows(10, 1, 1);
  ColumnTable a;
  ColumnTable b;
  add_numbers(a, "price", values.values().first(4));
  add_numbers(b, "price", values.values().last(6));
  const double sigma = median_distance(values.view());
  const Matrix gram = gaussian_gram(values.view(), sigma);

  const ColumnDrift price = drift_between(a, b).columns.at(0);

  EXPECT_NEAR(price.bandwidth, sigma, mean_rounding);
  // Numbers are summarised on a line, which is good to about nine digits.
  EXPECT_NEAR(price.mmd2, brute_mmd2(gram, indices({0, 4}), indices({4, 10})), 1e-9);
  EXPECT_DOUBLE_EQ(price.p_distribution, enumerated_p_value(gram, indices({0, 4}), indices({4, 10})));
}

TEST(Drift, FindsTheShiftedColumnAmongBinnedRows) {
  Matrix prices = normal_rows(300, 1, 1);
  for (double& price : prices.values().last(200)) price += 2.0;
  ColumnTable a;
  ColumnTable b;
  add_category(a, "plan", {50, 50});
  add_category(b, "Plan", {100, 100});
  add_numbers(a, "price", prices.values().first(100));
  add_numbers(b, "price", prices.values().last(200));

  const DriftResult result = drift_between(a, b);

  ASSERT_EQ(result.columns.size(), 2U);
  EXPECT_EQ(result.drifted(), 1);
  EXPECT_TRUE(result.joint && result.joint->reject);
  const ColumnDrift& price = result.columns[0];
  EXPECT_EQ(price.name, "price");
  EXPECT_DOUBLE_EQ(price.p_distribution, 1.0 / 300);
  EXPECT_NEAR(
      price.mmd2,
      brute_mmd2(gaussian_gram(prices.view(), price.bandwidth), indices({0, 100}), indices({100, 300})),
      1e-9);
}

TEST(Drift, ComparesCategoriesByTheEqualityKernel) {
  ColumnTable a;
  ColumnTable b;
  add_category(a, "plan", {6, 4});
  add_category(b, "plan", {2, 5, 3});

  const ColumnDrift plan = drift_between(a, b).columns.at(0);

  // Equal pairs: 30 + 12 of 90 within A, 2 + 20 + 6 of 90 within B, and 12 + 20 of 100 across.
  EXPECT_NEAR(plan.mmd2, 42.0 / 90 + 28.0 / 90 - 2 * 32.0 / 100, mean_rounding);
  EXPECT_EQ(plan.new_levels.commonest, std::vector<std::string>{"2"});
  EXPECT_EQ(plan.vanished_levels.count, 0);
}

TEST(Drift, TestsMissingCellsByFishersTest) {
  Matrix values = normal_rows(20, 1, 1);
  for (double& value : values.values().last(5)) value = not_a_number;
  ColumnTable a;
  ColumnTable b;
  add_numbers(a, "weight", values.values().first(10));
  add_numbers(b, "weight", values.values().last(10));

  const ColumnDrift weight = drift_between(a, b).columns.at(0);

  EXPECT_EQ(weight.b.missing, 0.5);
  // All five gaps fall into one table or the other with the chance 2 C(10, 5) / C(20, 5).
  EXPECT_NEAR(weight.p_missing, 2 * 252.0 / 15504, mean_rounding);
}

TEST(Drift, NamesTheColumnsThatWereAddedLostOrRetyped) {
  Matrix values = normal_rows(10, 1, 1);
  ColumnTable a;
  ColumnTable b;
  for (const char* name : {"kept", "lost", "retyped"}) add_numbers(a, name, values.values());
  for (const char* name : {"kept", "added"}) add_numbers(b, name, values.values());
  add_category(b, "retyped", {5, 5});

  const DriftResult result = drift_between(a, b);

  EXPECT_EQ(result.only_a, std::vector<std::string>{"lost"});
  EXPECT_EQ(result.only_b, std::vector<std::string>{"added"});
  EXPECT_EQ(result.changed_type.at(0).name, "retyped");
  EXPECT_FALSE(result.reject);
  EXPECT_TRUE(result.changed());
}

}  // namespace
}  // namespace mmdkit::drift

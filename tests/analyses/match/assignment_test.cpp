#include "analyses/match/pairing/assignment.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "analyses/match/pairing/pairing.hpp"
#include "base/random.hpp"

namespace mmdkit::matching {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Pair;
using Pairs = std::vector<std::pair<Index, Index>>;

/// The least total over all ways to use up the shorter side.
double cheapest_by_brute_force(const Matrix& costs) {
  std::vector<Index> order = indices({0, std::max(costs.rows(), costs.columns())});
  double best = HUGE_VAL;
  do {
    double total = 0.0;
    for (Index i = 0; i < costs.rows(); ++i) total += order[i] < costs.columns() ? costs(i, order[i]) : 0.0;
    best = std::min(best, total);
  } while (std::next_permutation(order.begin(), order.end()));
  return best;
}

Matrix random_costs(Stream& random, bool tied) {
  Matrix costs(1 + random.below(6), 1 + random.below(6));
  for (double& cost : costs.values())
    cost = tied ? 0.25 * static_cast<double>(random.below(4)) : random.uniform();
  return costs;
}

MatchResult pair_up(Index rows, std::vector<double> costs, const MatchOptions& options,
                    std::vector<std::string> names_b = {}) {
  MatchResult result{.costs = std::move(costs)};
  for (Index i = 0; i < rows; ++i) result.a.push_back({.name = "a" + std::to_string(i), .count = 1000});
  for (Index j = std::ssize(names_b); j < std::ssize(result.costs) / rows; ++j)
    names_b.push_back("b" + std::to_string(j));
  for (const std::string& name : names_b) result.b.push_back({.name = name, .count = 1000});
  choose_pairs({}, result, Constraints(result.a, result.b, options), options.max_cost);
  return result;
}

Pairs pairs_of(const std::vector<Match>& matches) {
  Pairs pairs;
  for (const Match& match : matches) pairs.emplace_back(match.a, match.b);
  return pairs;
}

TEST(Assignment, EqualsBruteForceOnRectanglesAndTies) {
  for (int trial = 0; trial < 300; ++trial) {
    Stream random(1, "assignment", trial);
    const Matrix costs = random_costs(random, trial % 2 == 0);
    const std::vector<Index> column_of = cheapest_assignment(costs.view());
    double total = 0.0;
    std::set<Index> taken;
    for (Index i = 0; i < costs.rows(); ++i) {
      if (column_of[i] == unassigned) continue;
      total += costs(i, column_of[i]);
      taken.insert(column_of[i]);
    }
    ASSERT_EQ(std::ssize(taken), std::min(costs.rows(), costs.columns()));
    ASSERT_NEAR(total, cheapest_by_brute_force(costs), 1e-12);
  }
}

TEST(Pairing, MinimisesTheCappedTotalWithGaps) {
  for (int trial = 0; trial < 200; ++trial) {
    Stream random(2, "pairing", trial);
    Matrix costs = random_costs(random, trial % 2 == 0);
    for (double& cost : costs.values()) cost = random.below(4) == 0 ? not_a_number : cost;
    const MatchResult result =
        pair_up(costs.rows(), {costs.values().begin(), costs.values().end()}, {.max_cost = 0.5});
    const Index left_over = std::min(costs.rows(), costs.columns()) - std::ssize(result.matches);
    for (double& cost : costs.values()) cost = std::fmin(cost, 0.5);
    ASSERT_NEAR(result.total_cost + 0.5 * static_cast<double>(left_over), cheapest_by_brute_force(costs),
                1e-9);
  }
}

TEST(Pairing, FindsWhatGreedMisses) {
  const MatchResult result = pair_up(2, {0.1, 0.2, 0.15, 0.9}, {.max_cost = 1e300});
  EXPECT_THAT(pairs_of(result.matches), ElementsAre(Pair(0, 1), Pair(1, 0)));
  EXPECT_THAT(result.matches[0].runner_up, testing::Optional(FieldsAre(0, 0, 0.1)));
  EXPECT_THAT(result.matches[0].margin, testing::Optional(testing::DoubleEq(-0.1)));
  EXPECT_TRUE(result.matches[0].ambiguous);
}

TEST(Pairing, KeepsATruePairFromBeingDisplaced) {
  const MatchResult result = pair_up(2, {0.004, 0.06, 0.67, 0.74}, {.max_cost = 0.5});
  EXPECT_THAT(pairs_of(result.matches), ElementsAre(Pair(0, 0)));
  EXPECT_THAT(pairs_of(result.suggested), ElementsAre(Pair(1, 1)));
  EXPECT_EQ(result.total_cost, 0.004);
}

TEST(Pairing, LeavesAColumnWithNoAllowedPartner) {
  const MatchResult result = pair_up(2, {0.0, 0.0, 0.02, 0.01}, {.forbidden = {{"a0", "b0"}, {"a0", "b1"}}});
  EXPECT_THAT(pairs_of(result.matches), ElementsAre(Pair(1, 1)));
  EXPECT_THAT(result.suggested, IsEmpty());
  EXPECT_EQ(result.a[0].status, AttributeStatus::unmatched);
}

TEST(Pairing, NamesSettleCostsThatDifferByChance) {
  EXPECT_THAT(pairs_of(pair_up(3, std::vector(9, 0.01), {}, {"A2", "a0", "a1"}).matches),
              ElementsAre(Pair(0, 1), Pair(1, 2), Pair(2, 0)));
  // With 1,000 values a side, a name is worth 0.006.
  EXPECT_THAT(pairs_of(pair_up(2, {0.01, 0.015, 0.015, 0.01}, {}, {"a1", "a0"}).matches),
              ElementsAre(Pair(0, 1), Pair(1, 0)));
  EXPECT_THAT(pairs_of(pair_up(2, {0.01, 0.017, 0.017, 0.01}, {}, {"a1", "a0"}).matches),
              ElementsAre(Pair(0, 0), Pair(1, 1)));
}

}  // namespace
}  // namespace mmdkit::matching

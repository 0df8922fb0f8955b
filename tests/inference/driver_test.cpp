#include "inference/driver.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/random.hpp"

namespace mmdkit {
namespace {

/// Two statistics of a draw's number, which notes the batches that it is asked for.
BatchStatistic of_number(const std::function<double(Index)>& value, std::vector<Range>& asked,
                         Index most_in_batch) {
  const auto score = [value, &asked](const Context& /*context*/, Range numbers) {
    asked.push_back(numbers);
    std::vector<NullDraws> both(2);
    for (const Index number : indices(numbers)) {
      both[0].statistics.push_back(value(number));
      both[1].statistics.push_back(static_cast<double>(number));
    }
    return both;
  };
  return {score, most_in_batch};
}

TEST(Driver, TakesEveryDrawOnceInBatchesOfTheStatisticsSize) {
  std::vector<Range> asked;
  const auto all = draw_null({}, DrawPlan::random(24), of_number([](Index) { return 0.0; }, asked, 10));
  EXPECT_EQ(asked, (std::vector<Range>{{0, 10}, {10, 20}, {20, 25}}));
  ASSERT_EQ(all[1].statistics.size(), 25U);
  for (Index number = 0; number < 25; ++number) EXPECT_EQ(all[1].statistics[number], number);
}

TEST(Driver, AsksForTheEstimatesEvenWithoutATest) {
  std::vector<Range> asked;
  EXPECT_TRUE(draw_null({}, DrawPlan::random(0), of_number([](Index) { return 0.0; }, asked, 10))[0]
                  .statistics.empty());
  EXPECT_EQ(asked, (std::vector<Range>{{0, 0}}));
}

TEST(Driver, StopsWhereBesagAndCliffordDo) {
  // Every 50th draw ties with the observed one, so the 20th to reach it is draw 1,000.
  const DrawPlan plan = DrawPlan::random(99'999, 20);
  std::vector<Range> asked;
  const auto all = draw_null(
      {}, plan, of_number([](Index number) { return number % 50 == 0 ? 1.0 : 0.0; }, asked, 1 << 20));
  EXPECT_EQ(all[0].tally(plan).draws(), 1000);
  EXPECT_EQ(all[0].tally(plan).p_value(), 20.0 / 1000.0);
  EXPECT_EQ(all[1].statistics.size(), 1001U);
  EXPECT_LT(asked.back().end, 3000);
}

TEST(Driver, CountsAllDrawsOfALongTestAndKeepsOnlyItsFirst) {
  const DrawPlan plan = DrawPlan::random(99'999, 20);
  std::vector<Range> asked;
  const auto all = draw_null(
      {}, plan, of_number([](Index number) { return number % 20'000 == 0 ? 1.0 : 0.0; }, asked, 1 << 20));
  EXPECT_EQ(all[0].tally(plan).p_value(), 5.0 / 100'000);
  EXPECT_EQ(std::ssize(all[1].statistics), most_kept_draws);
}

TEST(Driver, NeverStopsAnEnumerationEarly) {
  const Design design(5, 5);
  const Labelings labelings(design, 999, 0, /*stop_after=*/20);
  std::vector<Range> asked;
  EXPECT_EQ(draw_null({}, labelings, of_number([](Index) { return 0.0; }, asked, 100))[0].statistics.size(),
            252U);
}

TEST(Driver, HoldsTheLevelWhenItStopsEarly) {
  const DrawPlan plan = DrawPlan::random(999, 20);
  int rejected = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Stream random(seed, "null");
    std::vector<Range> asked;
    const auto all = draw_null({}, plan, of_number([&](Index) { return random.uniform(); }, asked, 1000));
    rejected += rejects(all[0].tally(plan).p_value(), 0.05) ? 1 : 0;
  }
  EXPECT_NEAR(rejected, 100, 30);  // Three standard errors.
}

TEST(Driver, RepeatsOnlyItsFirstBatchAfterAStop) {
  std::vector<Range> asked;
  const BatchStatistic statistic =
      of_number([](Index number) { return -static_cast<double>(number); }, asked, 10);
  Context context{.journal = Journal::in_folder(), .cancelled = [&] { return asked.size() == 3; }};
  EXPECT_THROW(draw_null(context, DrawPlan::random(39), statistic), Error);
  asked.clear();
  const auto all = draw_null(context, DrawPlan::random(39), statistic);
  EXPECT_EQ(asked, (std::vector<Range>{{0, 10}, {30, 40}}));
  EXPECT_EQ(all[0].p_value(), 1.0 / 40.0);
  EXPECT_EQ(all[1].statistics[25], 25.0);
}

}  // namespace
}  // namespace mmdkit

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "inference/corrections.hpp"

namespace mmdkit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string text_of(const LabelBits& bits, Index units) {
  std::string text;
  for (Index unit = 0; unit < units; ++unit) text += bits[unit] ? 'x' : 'y';
  return text;
}

TEST(Labelings, AreEnumeratedOnceEachWithTheObservedFirst) {
  const Design design(5, 4, {"site", {"a", "b"}, {0, 1, 0, 1, 0, 1, 0, 1, 0}});
  const Labelings labelings(design, 999, 0);
  ASSERT_TRUE(labelings.exact);
  ASSERT_EQ(labelings.count, 10 * 6);  // 3 of 5 in one stratum, and 2 of 4 in the other.
  EXPECT_EQ(text_of(labelings.draw(0), 9), "xxxxxyyyy");
  std::map<std::string, int> seen;
  for (Index number = 0; number < 60; ++number) EXPECT_EQ(++seen[text_of(labelings.draw(number), 9)], 1);
}

TEST(Labelings, AreUniform) {
  for (const Index m : {2, 5}) {
    const Design design(m, 7 - m);
    std::map<std::string, double> counts;
    for (std::uint64_t seed = 0; seed < 21'000; ++seed)
      counts[text_of(Labelings(design, 1, seed).draw(1), 7)] += 1.0;
    ASSERT_EQ(counts.size(), 21U);
    double chi_square = 0.0;
    for (const auto& [labels, count] : counts) chi_square += std::pow(count - 1000.0, 2) / 1000.0;
    EXPECT_LT(chi_square, 45.3);  // The 99.9% point for 20 degrees of freedom.
  }
}

TEST(Labelings, TieWithTheirMirrorImageOnlyIfTheGroupsAreOfOneSize) {
  EXPECT_EQ(Labelings(Design(3, 3), 99, 0).smallest_p_value(), 2.0 / 20.0);
  EXPECT_EQ(Labelings(Design(3, 4), 99, 0).smallest_p_value(), 1.0 / 35.0);
}

TEST(PValue, CountsTheObservedStatisticAndItsTies) {
  EXPECT_EQ((NullDraws{{2.0, 1.0, 1.5, 1.75, 3.0}, 0.0}.p_value()), 2.0 / 5.0);
  EXPECT_EQ((NullDraws{{2.0, 1.0, 1.5, 1.75, 3.0}, 0.25}.p_value()), 3.0 / 5.0);
}

TEST(Threshold, IsTheLargestStatisticThatIsNotRejected) {
  const NullDraws draws{{0.0, 4.0, 1.0, 3.0, 2.0}, 0.25};
  EXPECT_EQ(draws.threshold(0.4), 3.25);  // Only one other draw may reach the observed one.
  EXPECT_EQ(draws.threshold(0.19), std::nullopt);
}

TEST(Verdict, RejectsAtTheLevelItselfAndNeverWithoutATest) {
  EXPECT_TRUE(rejects(1.0 / 20.0, 0.05));
  EXPECT_FALSE(rejects(std::nextafter(0.05, 1.0), 0.05));
  EXPECT_FALSE(rejects(not_a_number, 0.05));
}

TEST(Verdict, WarnsOnlyIfNothingCouldBeRejected) {
  const Design design(20, 20);
  Log log;
  const Verdict enough = make_verdict(Labelings(design, 19, 0), 0.05, 0.05);
  EXPECT_EQ(enough.reject, true);
  warn_of_floor(enough, log);
  EXPECT_TRUE(log.warnings().empty());
  const Verdict too_few = make_verdict(Labelings(design, 9, 0), 0.1, 0.05);
  EXPECT_EQ(too_few.reject, std::nullopt);
  warn_of_floor(too_few, log);
  EXPECT_THAT(log.warnings(), ElementsAre(HasSubstr("--permutations 19 or more")));
}

TEST(Verdict, NeedsPermutationsInProportionToTheTests) {
  EXPECT_EQ(permutations_needed(0.05, 190), 3799);
  EXPECT_EQ(permutations_needed(1.0 / 49.0), 48);  // Here 1 / alpha rounds to above 49.
  EXPECT_GT(permutations_needed(1e-300), 100'000'000);
}

TEST(LargestZ, AdjustsAsWorkedByHand) {
  // The standardised statistics are (3, -1, -1, -1) / sqrt(3) and (1, 1, -1, -1). The largest for each
  // labeling are 1.73, 1, -0.58 and -0.58.
  LargestZ z;
  z.add({{4.0, 0.0, 0.0, 0.0}});
  LargestZ other;
  other.add({{7.0, 7.0, 5.0, 5.0}});
  z.merge(other);
  EXPECT_EQ(z.adjust({0.0, 0.0}), (std::vector{0.25, 0.5}));
  EXPECT_EQ(z.adjust({0.75, 0.0}), (std::vector{0.75, 0.5}));
}

TEST(Search, AdjustsAsWorkedByHand) {
  // The p-values of the four labelings are (2, 1, 3, 4) / 4 and (3, 4, 1, 2) / 4. Their best are 2, 1, 1 and
  // 2, and the last labelling's z of 0.45 is above the observed one's 0.13.
  const std::vector<Measurement> found{{.draws = {{3.0, 8.0, 0.0, -1.0}}}, {.draws = {{1.0, 0.0, 3.0, 2.0}}}};
  EXPECT_EQ(adjust_for_search(found).p_adjusted, (std::vector{1.0, 1.0}));
  // Here the best are 1, 3, 1 and 2. Under the second kernel the observed has 3 with z = -0.45, which beats
  // the 3 with z = -0.57.
  const std::vector<Measurement> clear{{.draws = {{9.0, 1.0, 0.0, 2.0}}}, found[1]};
  EXPECT_EQ(adjust_for_search(clear).p_adjusted, (std::vector{0.25, 0.75}));
}

TEST(Adjustment, FollowsHolmAndBenjaminiHochberg) {
  const std::vector<double> p{0.01, 0.04, 0.03, 0.005};
  EXPECT_EQ(adjust_p_values(p, Adjust::holm), (std::vector{0.03, 0.06, 0.06, 0.02}));
  EXPECT_EQ(adjust_p_values(p, Adjust::bh), (std::vector{0.02, 0.04, 0.04, 0.02}));
  EXPECT_EQ(adjust_p_values(std::vector(190, 1.0 / 3800.0), Adjust::holm)[0], 0.05);
  EXPECT_EQ(adjust_p_values(std::vector{0x1p-200, 0.5}, Adjust::bh)[0], 0x1p-199);
}

}  // namespace
}  // namespace mmdkit

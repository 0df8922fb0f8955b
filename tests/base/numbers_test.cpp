#include <gtest/gtest.h>

#include <cmath>

#include "base/bytes.hpp"
#include "base/exact_sum.hpp"
#include "base/random.hpp"

namespace mmdkit {
namespace {

TEST(ExactSum, KeepsWhatFloatingPointLoses) {
  ExactSum sum;
  for (const double term : {1e20, 1.0, -1e20, 0.25}) sum.add(term);
  EXPECT_EQ(sum.value(), 1.25);
}

TEST(ExactSum, FollowsTheScaleOfItsTerms) {
  for (const int exponent : {-1000, -300, 0, 39, 40, 700, 1020}) {
    ExactSum sum;
    sum.add(std::ldexp(1.5, exponent));
    sum.add(std::ldexp(-0.25, exponent));
    EXPECT_EQ(sum.value(), std::ldexp(1.25, exponent)) << exponent;
  }
}

TEST(ExactSum, IsNotANumberAfterAnInfiniteTerm) {
  ExactSum sum;
  sum.add(HUGE_VAL);
  sum.add(1.0);
  EXPECT_TRUE(std::isnan(sum.value()));
}

TEST(ExactSums, GiveTheSameBitsInAnyOrderAndGrouping) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Stream random(seed, "terms");
    std::vector<std::array<double, 2>> terms(60);
    for (auto& pair : terms) {
      for (double& term : pair) term = std::ldexp(random.normal(), static_cast<int>(random.below(300)) - 150);
    }
    ExactSums forward(2);
    for (const auto& pair : terms) forward.add(pair);

    random.shuffle(std::span(terms));
    std::vector<ExactSums> parts(7, ExactSums(2));
    for (const auto& pair : terms) parts[random.below(7)].add(pair);
    ExactSums merged(2);
    for (const ExactSums& part : parts) merged.merge(from_bytes<ExactSums>(to_bytes(part)));
    EXPECT_EQ(merged.values(), forward.values());
  }
}

TEST(ExactSums, TakeMoreTermsThanFitInADigit) {
  // The term fills its highest digit, and each merge doubles the count, to 2^40.
  const double term = -(0x1p39 - 1.25);
  ExactSums sums(1);
  sums.add({&term, 1});
  for (int doubling = 0; doubling < 40; ++doubling) sums.merge(ExactSums(sums));
  EXPECT_EQ(sums.values()[0], term * 0x1p40);
}

TEST(Stream, DependsOnEveryPartOfItsName) {
  const std::uint64_t first = Stream(1, "a", 2, 3).bits();
  EXPECT_EQ(Stream(1, "a", 2, 3).bits(), first);
  for (Stream other :
       {Stream(2, "a", 2, 3), Stream(1, "b", 2, 3), Stream(1, "a", 3, 3), Stream(1, "a", 2, 4)}) {
    EXPECT_NE(other.bits(), first);
  }
}

TEST(Stream, GivesTheBitsOfNumpysPhilox) {
  // numpy.random.Philox with the key (7, XXH3 of no bytes), from the counter (0, 3, 5, 0).
  Stream random(7, "", 3, 5);
  for (const std::uint64_t expected : {0x1ece535b24cb7349UL, 0xaa997d6c87e49f94UL, 0x8bdc277453943fffUL,
                                       0x7efb6a5a244770c5UL, 0x6b61e59271c2ed42UL})
    EXPECT_EQ(random.bits(), expected);
}

TEST(Stream, ChoosesEveryItemEquallyOften) {
  Stream random(0, "choose");
  std::array<int, 10> counts{};
  for (int draw = 0; draw < 10000; ++draw) {
    for (const Index item : random.choose(10, 3)) ++counts[item];
  }
  for (const int count : counts)
    EXPECT_NEAR(count, 3000, 4 * 46);  // The binomial's standard deviation is 46.
}

TEST(Bytes, FindMembersOfAnyLengthByTheirNames) {
  // With their count, 247 letters are the first value whose length takes more than a byte.
  for (const std::size_t length : {0, 246, 247, 248, 100'000}) {
    std::string text(length, 'x');
    std::string note = "kept";
    const Bytes bytes = to_bytes(MMDKIT_NAMED(text, note));
    const ByteReader::Members members = ByteReader(bytes).members();

    EXPECT_EQ(from_bytes<std::string>(members["note"].rest()), note);
    EXPECT_EQ(from_bytes<std::string>(members["text"].rest()), text);
    EXPECT_FALSE(members.contains("size"));
  }
}

TEST(Bytes, RefuseAMessageThatIsCutShort) {
  Bytes bytes = to_bytes(std::vector<std::string>{"one", "two"});
  EXPECT_EQ(from_bytes<std::vector<std::string>>(bytes).back(), "two");
  bytes.pop_back();
  EXPECT_THROW(from_bytes<std::vector<std::string>>(bytes), std::length_error);
}

}  // namespace
}  // namespace mmdkit

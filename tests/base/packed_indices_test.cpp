#include "base/packed_indices.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "base/bytes.hpp"
#include "base/random.hpp"

namespace mmdkit {
namespace {

/// A list this long is past the length at which it is first packed, and is no whole number of blocks.
constexpr Index long_list = 70'001;

std::vector<Index> list_of(const std::function<Index(Index)>& item) {
  std::vector<Index> items = indices({0, long_list});
  for (Index& value : items) value = item(value);
  return items;
}

TEST(PackedIndices, GiveBackWhatWasPutIn) {
  Stream random(1, "items");
  Index walk = 0;
  for (const std::vector<Index>& items : {
           list_of([](Index i) { return i; }),
           list_of([](Index i) { return 5 - 3 * i; }),
           list_of([](Index i) { return i < 40'000 ? 0 : 1; }),
           list_of([&](Index /*i*/) { return random.below(6) - 1; }),
           list_of([&](Index /*i*/) { return walk += 1 + random.below(4); }),
           list_of([&](Index /*i*/) { return random.below(Index{1} << 45); }),
       }) {
    EXPECT_TRUE(PackedIndices(items).unpacked() == items);
  }
}

TEST(PackedIndices, TakeABitForACountAndFourForAFewCategories) {
  constexpr Index count = 1 << 17;
  Stream random(2, "items");
  EXPECT_LE(PackedIndices::counting(count).held_bytes(), count / 8);
  EXPECT_LE(PackedIndices::of(count, [&](Index /*i*/) { return random.below(8); }).held_bytes(), count / 2);
}

TEST(PackedIndices, LeaveACopyAsItWas) {
  PackedIndices list = PackedIndices::counting(long_list);
  const PackedIndices copy = list;
  list.push_back(-1);
  EXPECT_EQ(list.back(), -1);
  EXPECT_EQ(copy.back(), long_list - 1);
}

TEST(ChecksumOfPieces, IsThatOfTheWhole) {
  const Bytes whole = to_bytes(indices({0, 1000}));
  const std::array<Index, 5> cuts{0, 3, 3, 2000, std::ssize(whole)};
  const auto piece = [&](Index i) { return Bytes(whole.begin() + cuts[i], whole.begin() + cuts[i + 1]); };
  EXPECT_EQ(checksum_of_pieces(4, piece, 7), checksum(whole, 7));
}

}  // namespace
}  // namespace mmdkit

#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

namespace mmdkit {

/// Every count, position and size in bytes. Signed, and 64 bits wide since pair counts pass 2^31 early.
using Index = std::int64_t;

/// A missing cell, or a figure that is not defined. Results show it as null.
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The positions begin, ..., end - 1.
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] bool contains(Index position) const { return begin <= position && position < end; }
  bool operator==(const Range&) const = default;

  auto fields() { return std::tie(begin, end); }
};

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return divide_up(count, step) * step; }

inline Range intersect(Range a, Range b) {
  const Index begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

/// Piece number `part` when `count` items are cut into `parts` runs whose sizes differ by at most one.
inline Range even_part(Index count, Index parts, Index part) {
  return {divide_up(count * part, parts), divide_up(count * (part + 1), parts)};
}

inline std::vector<Index> indices(Range range) {
  std::vector<Index> all(range.size());
  std::iota(all.begin(), all.end(), range.begin);
  return all;
}

/// The listed items, in the order of the list. No items give none.
template <typename Items>
std::vector<typename Items::value_type> items_at(const Items& items, std::span<const Index> positions) {
  std::vector<typename Items::value_type> chosen;
  if (items.empty()) return chosen;
  chosen.reserve(positions.size());
  for (const Index position : positions) chosen.push_back(items[position]);
  return chosen;
}

}  // namespace mmdkit

#pragma once

#include <array>

#include "data/columns/column.hpp"

namespace mmdkit::matching {

/// A sample of each table's rows, as evidence for recodings.
struct EvidenceRows {
  /// Takes up to `most_rows` a side. Where the tables share ids, it takes the rows of the same ones.
  static EvidenceRows draw(const ColumnTable& a, const ColumnTable& b, std::uint64_t seed);

  static constexpr Index most_rows = 20'000;

  std::array<ColumnTable, 2> tables;
  /// The first so many rows of the two have equal ids. That may be an accident, as with two counters.
  Index shared = 0;
};

}  // namespace mmdkit::matching

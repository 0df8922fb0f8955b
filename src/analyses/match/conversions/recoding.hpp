#pragma once

#include <optional>

#include "analyses/match/pairing/conversion.hpp"
#include "analyses/match/summaries/bag.hpp"
#include "data/columns/column.hpp"

// Columns whose levels are alike under other names.

namespace mmdkit::matching {

/// A column's levels as it spells them, the commonest first.
struct LevelCounts {
  std::vector<std::string> names;
  std::vector<Index> counts;

  /// The levels as a bag under the equality kernel. The bag refers to this object and to the recoder.
  [[nodiscard]] Bag bag(const Recoder& recoder) const;
};

/// Counts up to 1,000 levels, or up to 60 distinct whole numbers. Any other column gives no levels.
LevelCounts count_levels(const Column& column);

/// Pairs levels by their spelling, and the rest by their proportions. The result lacks the pair's positions,
/// and is empty if the recoding does not make the columns alike, or renames nothing.
std::optional<Conversion> try_recoding(const Attribute& a, const LevelCounts& x, const Attribute& b,
                                       const LevelCounts& y);

}  // namespace mmdkit::matching

#pragma once

#include <optional>

#include "analyses/match/pairing/conversion.hpp"
#include "analyses/match/summaries/bag.hpp"
#include "data/columns/column.hpp"

// Columns whose levels are alike under other names.

namespace mmdkit {

/// A column's levels as it spells them, the commonest first.
struct LevelCounts {
  std::vector<std::string> names;
  std::vector<Index> counts;

  /// Under the equality kernel. The bag refers to this object and to the recoder.
  [[nodiscard]] Bag bag(const Recoder& recoder) const;
};

/// Empty for more than 1,000 levels. Numbers count if they are whole, and have up to 60 values.
LevelCounts count_levels(const Column& column);

/// Pairs levels by their spelling, and the rest by their shares. Empty if that does not make the columns
/// alike, or renames nothing. The result lacks the pair's positions.
std::optional<Conversion> try_recoding(const Attribute& a, const LevelCounts& x, const Attribute& b,
                                       const LevelCounts& y);

}  // namespace mmdkit

#pragma once

#include <cmath>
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

/// A level without the punctuation and spaces that exports change, and with one spelling of yes and of no.
std::string level_key(std::string_view level);
/// Whether one key is short for the other: "m" and "male", "us" and "unitedstates", "1" and "yes".
bool abbreviates(std::string_view brief, std::string_view full);
/// On the scale of square roots, all proportions have the same sampling error.
inline double root_gap(double p, double q) { return std::pow(std::sqrt(p) - std::sqrt(q), 2); }

/// Among the levels that spelling does not pair, only this many are common enough to pair by other means.
inline constexpr std::size_t most_assigned_levels = 100;

/// Pairs levels by their spelling, and the rest by their proportions. The result lacks the pair's positions,
/// and is empty if the recoding does not make the columns alike, or renames nothing.
std::optional<Conversion> try_recoding(const Attribute& a, const LevelCounts& x, const Attribute& b,
                                       const LevelCounts& y);
/// The best recoding of two columns that are known to be related, however poorly it fits. It is empty if
/// either has no levels, or unless it renames some or `must_exist`.
std::optional<Conversion> force_recoding(const Attribute& a, const LevelCounts& x, const Attribute& b,
                                         const LevelCounts& y, bool must_exist);

}  // namespace mmdkit::matching

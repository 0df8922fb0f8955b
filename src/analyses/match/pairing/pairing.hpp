#pragma once

#include <cmath>
#include <functional>

#include "analyses/match/pairing/constraints.hpp"
#include "analyses/match/pairing/conversion.hpp"
#include "base/names.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

inline constexpr Names<AttributeType, 6> attribute_type_names{
    {"number", "date", "category", "text", "rows", "graphs"}};
inline constexpr Names<AttributeStatus, 5> attribute_status_names{
    {"matched", "suggested", "unmatched", "constant", "empty"}};

/// The type under which a pair was compared. Text that passed for categories counts as those, as do codes.
inline AttributeType compared_type(const MatchResult& result, const Match& pair) {
  const auto [low, high] = std::minmax(result.a[pair.a].type, result.b[pair.b].type);
  if (pair.converted && !pair.recoding.empty()) return AttributeType::category;
  return high == AttributeType::date ? high : low;
}

inline constexpr double negligible_cost = 0.001;

/// Whether a pair's own test leaves no doubt that the two differ, and by more than a negligible cost.
inline bool is_rejected(const Match& match) {
  return match.p_value.value_or(1.0) <= 0.002 && match.cost > negligible_cost;
}

/// The positions of the attributes that are in play and have no partner yet.
std::vector<Index> unpaired(const std::vector<Attribute>& attributes);

/// The context that is left once room is set aside for the costs of a x b pairs. Throws if there is none.
Context holding_costs(const Context& context, Index a, Index b);
/// The memory plan for the costs of a x b attributes, without their data.
MemoryPlan pairing_memory(Index a, Index b);

/// What the columns' values say besides their costs.
struct PairingHints {
  /// Pairs that are taken before all others but the pins.
  std::vector<Match> settled;
  /// Whether a pair under the default cap can be a match. Without this function, all can.
  std::function<bool(Index, Index)> plausible;
};

/// Finds the matches of a result that has its attributes and costs.
///
/// They minimise the total of min(cost, cap), with the lowest cap of any pair. Pairs that need the wider cap
/// of fewer values come after those. Equal names lower a pair's cost, but not for the cap.
void take_plain_matches(const Context& context, MatchResult& result, const Constraints& constraints,
                        std::optional<double> max_cost, const PairingHints& hints = {});

/// Pairs the attributes that take_plain_matches left: by conversions, the best supported first, and at last
/// with no cap. Fills in the runners-up of all pairs, and the candidates.
void complete_pairs(const Context& context, MatchResult& result, const Constraints& constraints,
                    std::span<const Conversion> conversions);

/// Sets the total cost, and warns of the matches that are ambiguous.
void conclude_pairs(MatchResult& result, Log& log);

/// Collective. Takes the plain matches and completes the pairs, for attributes that cannot be converted.
inline void choose_pairs(const Context& context, MatchResult& result, const Constraints& constraints,
                         std::optional<double> max_cost) {
  context.comm.all_or_none([&] {
    take_plain_matches(context, result, constraints, max_cost);
    complete_pairs(context, result, constraints, {});
  });
  conclude_pairs(result, *context.log);
}

}  // namespace mmdkit::matching

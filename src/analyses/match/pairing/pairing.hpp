#pragma once

#include "analyses/match/pairing/constraints.hpp"
#include "base/names.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

inline constexpr Names<AttributeType, 6> attribute_type_names{
    {"number", "date", "category", "text", "rows", "graphs"}};
inline constexpr Names<AttributeStatus, 5> attribute_status_names{
    {"matched", "suggested", "unmatched", "constant", "empty"}};

/// The type under which a pair was compared. Text that passed for categories counts as those.
inline AttributeType compared_type(const MatchResult& result, const AttributePair& pair) {
  return std::min(result.a[pair.a].type, result.b[pair.b].type);
}

/// b = factor a + offset, as rescaling estimates it.
struct UnitChange {
  double factor = 1.0;
  double offset = 0.0;
};

inline UnitChange unit_change(const Attribute& a, const Attribute& b) {
  return {b.scale / a.scale, b.centre - a.centre * (b.scale / a.scale)};
}

/// The context that is left once room is set aside for the costs of a x b pairs. Throws if there is none.
Context holding_costs(const Context& context, Index a, Index b);

/// Fills in the matches, suggestions and statuses of a result that has its attributes and costs.
///
/// The matches minimise the total of min(cost, cap). The attributes left over are then paired with no cap.
/// Among assignments that tie, equal names are paired.
void choose_pairs(MatchResult& result, const Constraints& constraints, std::optional<double> max_cost,
                  Log& log);

}  // namespace mmdkit

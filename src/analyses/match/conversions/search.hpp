#pragma once

#include "analyses/match/pairing/constraints.hpp"
#include "analyses/match/pairing/conversion.hpp"
#include "analyses/match/summaries/prepared_table.hpp"

namespace mmdkit::matching {

/// Collective. The best few conversions of each column that has no close match yet, to the like columns of
/// the other table. Units are tried only if the options leave the numbers and their bandwidths as they are.
/// A change of units that the pair's own test rejects is weak.
std::vector<Conversion> find_conversions(const Context& context, const PreparedTable& a,
                                         const PreparedTable& b, const MatchResult& result,
                                         const Constraints& constraints, const MatchOptions& options);

}  // namespace mmdkit::matching

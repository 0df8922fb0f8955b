#pragma once

#include <functional>
#include <string>

#include "mmdkit/match.hpp"
#include "parallel/context.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit::matching {

/// Collective. cost(a, b) for all pairs of the result's attributes, row by row. `unit` names the rows.
std::vector<double> cost_matrix(const Context& context, const std::string& unit, const MatchResult& result,
                                const std::function<double(Index, Index)>& cost);

/// The matches, then the suggestions.
std::vector<Match*> chosen_pairs(MatchResult& result);

/// Collective. Sets the p-value of every chosen pair. `manner` gives `in_turn` and `thread_bytes`.
void test_chosen_pairs(const Context& context, MatchResult& result,
                       const std::function<std::optional<double>(const Match&, const Context&)>& p_value,
                       Tasks manner = {});

}  // namespace mmdkit::matching

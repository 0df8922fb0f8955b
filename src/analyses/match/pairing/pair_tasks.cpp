#include "analyses/match/pairing/pair_tasks.hpp"

namespace mmdkit::matching {

std::vector<double> cost_matrix(const Context& context, const std::string& unit, const MatchResult& result,
                                const std::function<double(Index, Index)>& cost) {
  const auto cost_row = [&](Index a, const Context&) {
    std::vector<double> row(result.b.size());
    for (Index b = 0; b < std::ssize(row); ++b) row[b] = cost(a, b);
    return row;
  };
  std::vector<double> costs;
  costs.reserve(result.a.size() * result.b.size());
  for (const std::vector<double>& row :
       distribute_tasks<std::vector<double>>(context, {unit, std::ssize(result.a)}, cost_row))
    costs.insert(costs.end(), row.begin(), row.end());
  return costs;
}

std::vector<Match*> chosen_pairs(MatchResult& result) {
  std::vector<Match*> pairs;
  for (std::vector<Match>* list : {&result.matches, &result.suggested}) {
    for (Match& match : *list) pairs.push_back(&match);
  }
  return pairs;
}

void test_chosen_pairs(const Context& context, MatchResult& result,
                       const std::function<std::optional<double>(const Match&, const Context&)>& p_value,
                       Tasks manner) {
  const std::vector<Match*> pairs = chosen_pairs(result);
  manner.key = "pair tests";
  manner.count = std::ssize(pairs);
  manner.are_alike = true;
  const auto found = distribute_tasks<std::optional<double>>(
      context, manner, [&](Index i, const Context& own) { return p_value(*pairs[i], own); });
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i]->p_value = found[i];
}

}  // namespace mmdkit::matching

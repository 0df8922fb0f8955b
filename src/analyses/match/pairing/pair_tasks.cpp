#include "analyses/match/pairing/pair_tasks.hpp"

namespace mmdkit {

std::vector<double> share_cost_rows(const Context& context, const std::string& unit,
                                    const MatchResult& result,
                                    const std::function<double(Index, Index)>& cost) {
  const auto cost_row = [&](Index a, const Context&) {
    std::vector<double> row(result.b.size());
    for (Index b = 0; b < std::ssize(row); ++b) row[b] = cost(a, b);
    return row;
  };
  std::vector<double> costs;
  costs.reserve(result.a.size() * result.b.size());
  for (const std::vector<double>& row :
       share_tasks<std::vector<double>>(context, {unit, std::ssize(result.a)}, cost_row))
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

Context for_tests_of(const MatchResult& result, Context context) {
  const auto is_as_released = [](const std::vector<Attribute>& side) {
    return std::ranges::all_of(side, [&](const Attribute& attribute) {
      const bool may_be_recoded =
          attribute.type == AttributeType::category && attribute.status != AttributeStatus::matched;
      return attribute.count == side.front().count && attribute.scale == 1.0 && !may_be_recoded;
    });
  };
  const auto is_plain = [](const Match& match) { return !match.units && match.recoding.empty(); };
  if (!is_as_released(result.a) || !is_as_released(result.b) ||
      !std::ranges::all_of(result.matches, is_plain) || !std::ranges::all_of(result.suggested, is_plain))
    context.journal = context.journal.within("with conversions/");
  return context;
}

void share_pair_tests(const Context& context, MatchResult& result,
                      const std::function<std::optional<double>(const Match&, const Context&)>& p_value,
                      Tasks manner) {
  const std::vector<Match*> pairs = chosen_pairs(result);
  manner.name = "pair tests";
  manner.count = std::ssize(pairs);
  manner.are_alike = true;
  const auto found = share_tasks<std::optional<double>>(
      for_tests_of(result, context), manner,
      [&](Index i, const Context& own) { return p_value(*pairs[i], own); });
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i]->p_value = found[i];
}

}  // namespace mmdkit

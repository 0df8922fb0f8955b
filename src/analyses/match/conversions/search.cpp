#include "analyses/match/conversions/search.hpp"

#include "analyses/match/conversions/units.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit::matching {
namespace {

constexpr std::size_t most_conversions = 5;

std::vector<Index> unsettled(const MatchResult& result, const std::vector<Attribute>& side,
                             Index AttributePair::*position) {
  std::vector<Index> found = unpaired(side);
  for (const Match& match : result.matches) {
    if (match.cost > close_cost(result.a[match.a], result.b[match.b])) found.push_back(match.*position);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

std::vector<Conversion> find_conversions(const Context& context, const PreparedTable& a,
                                         const PreparedTable& b, const MatchResult& result,
                                         const Constraints& constraints, const MatchOptions& options) {
  const std::vector<Index> rows = unsettled(result, result.a, &AttributePair::a);
  const std::vector<Index> columns = unsettled(result, result.b, &AttributePair::b);
  if (columns.empty()) return {};

  const auto convert = [&](Index task, const Context&) {
    const Index i = rows[task];
    std::vector<Conversion> found;
    const auto add = [&](Index j, std::optional<Conversion> conversion) {
      if (!conversion || conversion->cost > options.max_cost.value_or(HUGE_VAL)) return;
      // A conversion must gain more than its own freedom would.
      const double plain = result.costs[i * std::ssize(result.b) + j];
      if (plain <= 2.0 * conversion->cost) return;
      conversion->a = i;
      conversion->b = j;
      found.push_back(std::move(*conversion));
    };
    std::vector<std::pair<UnitGuess, Index>> guesses;
    for (const Index j : columns) {
      if (!constraints.allowed(i, j)) continue;
      if (!a.is_numeric(i) || !b.is_numeric(j)) {
        add(j, try_recoding(result.a[i], a.counts[i], result.b[j], b.counts[j]));
      } else if (!options.rescale && !options.bandwidth) {
        if (const auto guess = guess_units(result.a[i], result.b[j])) guesses.emplace_back(*guess, j);
      }
    }
    std::ranges::stable_sort(guesses, {}, [](const auto& entry) { return entry.first.misfit; });
    guesses.resize(std::min(guesses.size(), most_conversions));
    for (const auto& [guess, j] : guesses)
      add(j, try_units(guess, result.a[i], a.numbers[i], result.b[j], b.numbers[j]));
    std::ranges::stable_sort(found, {}, &Conversion::cost);
    found.resize(std::min(found.size(), most_conversions));
    return found;
  };
  std::vector<Conversion> all;
  for (auto& found :
       distribute_tasks<std::vector<Conversion>>(context, {"conversions", std::ssize(rows)}, convert))
    std::ranges::move(found, std::back_inserter(all));
  return all;
}

}  // namespace mmdkit::matching

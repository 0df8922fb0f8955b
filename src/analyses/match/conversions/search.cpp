#include "analyses/match/conversions/search.hpp"

#include "analyses/match/conversions/units.hpp"
#include "analyses/match/evidence/pair_test.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit::matching {
namespace {

constexpr std::size_t most_conversions = 5;

bool differ_in_currency(const Column& a, const Column& b) {
  return !a.unit.empty() && !b.unit.empty() && a.unit != b.unit;
}

/// The columns of one side that have no match, or one that a conversion may yet improve.
std::vector<Index> unsettled(const PreparedTable& a, const PreparedTable& b, const MatchResult& result,
                             bool of_a) {
  std::vector<Index> found = unpaired(of_a ? result.a : result.b);
  for (const Match& match : result.matches) {
    const double noise = 0.0005 + 3.0 * sampling_noise(result.a[match.a], result.b[match.b]);
    if (match.pinned || match.cost > noise ||
        differ_in_currency(a.table.columns[match.a], b.table.columns[match.b]))
      found.push_back(of_a ? match.a : match.b);
  }
  std::ranges::sort(found);
  return found;
}

/// The conversion that a match must have, whatever it gains: by the options, or between two currencies.
std::optional<Conversion> required_conversion(const PreparedTable& a, const PreparedTable& b,
                                              const MatchResult& result, const Match& match,
                                              const KnownConversion& known, bool tries_units) {
  const Attribute& x = result.a[match.a];
  const Attribute& y = result.b[match.b];
  if (known.units) return with_units(*known.units, a.numbers[match.a], b.numbers[match.b], Support::spelt);
  if (!known.levels.empty() || (match.pinned && !(a.is_numeric(match.a) && b.is_numeric(match.b))))
    return force_recoding(x, a.counts[match.a], y, b.counts[match.b], /*must_exist=*/!known.levels.empty());
  if (!tries_units || !differ_in_currency(a.table.columns[match.a], b.table.columns[match.b])) return {};
  const std::optional<UnitGuess> guess = guess_units(x, y);
  if (!guess || !guess->estimated) return {};
  return with_units(*guess->estimated, a.numbers[match.a], b.numbers[match.b], Support::doubtful);
}

/// Whether the test that the pair would get after a change of units rejects.
bool fails_its_test(const Conversion& conversion, const NumberColumn& x, const NumberColumn& y,
                    const MatchOptions& options, const Context& alone) {
  if (conversion.cost <= negligible_cost) return false;
  Match match{{.cost = conversion.cost}};
  match.p_value = line_p_value(x.values(), in_units_of_a(y.values(), conversion.units),
                               converted_bandwidth(x), {options, alone});
  return is_rejected(match);
}

}  // namespace

std::vector<Conversion> find_conversions(const Context& context, const PreparedTable& a,
                                         const PreparedTable& b, const MatchResult& result,
                                         const Constraints& constraints, const MatchOptions& options) {
  const std::vector<Index> rows = unsettled(a, b, result, /*of_a=*/true);
  const std::vector<Index> columns = unsettled(a, b, result, /*of_a=*/false);
  if (columns.empty()) return {};

  const bool tries_units = !options.rescale && !options.bandwidth;
  const auto convert = [&](Index task, const Context& alone) {
    const Index i = rows[task];
    std::vector<Conversion> found;
    if (const auto match = std::ranges::find(result.matches, i, &Match::a); match != result.matches.end()) {
      if (auto required = required_conversion(a, b, result, *match, constraints.known(i), tries_units)) {
        required->a = i;
        required->b = match->b;
        return std::vector{std::move(*required)};
      }
    }
    const auto add = [&](Index j, std::optional<Conversion> conversion) {
      if (!conversion || conversion->cost > options.max_cost.value_or(HUGE_VAL)) return;
      // A conversion must gain more than its own freedom would.
      const double plain = result.costs[i * std::ssize(result.b) + j];
      if (plain <= std::max(2.0 * conversion->cost,
                            constraints.pinned(i, j) ? 3.0 * sampling_noise(result.a[i], result.b[j]) : 0.0))
        return;
      conversion->a = i;
      conversion->b = j;
      found.push_back(std::move(*conversion));
    };
    std::vector<std::pair<UnitGuess, Index>> guesses;
    for (const Index j : columns) {
      if (!constraints.allowed(i, j)) continue;
      if (!a.is_numeric(i) || !b.is_numeric(j)) {
        add(j, try_recoding(result.a[i], a.counts[i], result.b[j], b.counts[j]));
      } else if (tries_units) {
        if (const auto guess = guess_units(result.a[i], result.b[j])) guesses.emplace_back(*guess, j);
      }
    }
    std::ranges::stable_sort(guesses, {}, [](const auto& entry) { return entry.first.misfit; });
    guesses.resize(std::min(guesses.size(), most_conversions));
    for (const auto& [guess, j] : guesses) {
      // A pair that would match as it stands may have drifted a little, by what a conversion happens to be.
      const bool is_near = result.costs[i * std::ssize(result.b) + j] <= usual_cap(result.a[i], result.b[j]);
      add(j, try_units(guess, result.a[i], a.numbers[i], result.b[j], b.numbers[j],
                       constraints.pinned(i, j) && !is_near));
    }
    std::ranges::stable_sort(found, {}, &Conversion::cost);
    found.resize(std::min(found.size(), most_conversions));
    for (Conversion& conversion : found) {
      if (!conversion.levels_a.empty()) continue;
      if (constraints.pinned(i, conversion.b) &&
          conversion.cost <= close_cost(result.a[i], result.b[conversion.b]))
        conversion.support = std::max(conversion.support, Support::doubtful);
      if (conversion.support > Support::weak &&
          fails_its_test(conversion, a.numbers[i], b.numbers[conversion.b], options, alone))
        conversion.support = Support::weak;
    }
    return found;
  };
  std::vector<Conversion> all;
  const Tasks tasks{.key = "conversions",
                    .count = std::ssize(rows),
                    .thread_bytes = pair_test_bytes(a.table.rows + b.table.rows, options.permutations)};
  for (auto& found : distribute_tasks<std::vector<Conversion>>(context, tasks, convert))
    std::ranges::move(found, std::back_inserter(all));
  return all;
}

}  // namespace mmdkit::matching

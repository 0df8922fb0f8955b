#include "analyses/match/pairing/pairing.hpp"

#include <array>
#include <cmath>
#include <map>

#include "analyses/match/pairing/assignment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::matching {
namespace {

/// Costs that are equal in exact arithmetic differ by less than this.
constexpr double cost_rounding = 1e-12;

constexpr std::size_t most_candidates = 3;

class Pairing {
 public:
  Pairing(const Context& context, MatchResult& result, const Constraints& constraints,
          std::span<const Conversion> conversions = {})
      : context_(context),
        result_(result),
        constraints_(constraints),
        costs_{result.costs.data(), std::ssize(result.a), std::ssize(result.b), std::ssize(result.b)} {
    for (const Conversion& conversion : conversions) conversions_[{conversion.a, conversion.b}] = &conversion;
  }

  void take_pins() {
    for (Index a = 0; a < costs_.rows; ++a) {
      for (Index b = 0; b < costs_.columns && constraints_.has_pin_a(a); ++b) {
        if (constraints_.pinned(a, b)) take(a, b, AttributeStatus::matched);
      }
    }
  }

  /// Where the values would cross two pairs of namesakes, the names decide. The rival then makes each
  /// ambiguous.
  void take_crossed_namesakes() {
    std::vector<AttributePair> named;
    for (const Index a : unpaired(result_.a)) {
      const Index b = constraints_.telling_namesake(a);
      if (b >= 0 && result_.b[b].status == AttributeStatus::unmatched && is_open(a, b))
        named.push_back({a, b, costs_(a, b)});
    }
    for (const AttributePair& pair : named) {
      const auto is_rival = [&](Index a, Index b) {
        return costs_(a, b) < discounted(pair) && costs_(a, b) <= usual_cap(result_.a[a], result_.b[b]);
      };
      const auto crosses = [&](const AttributePair& other) {
        return is_rival(pair.a, other.b) || is_rival(other.a, pair.b);
      };
      if (std::ranges::any_of(named, crosses)) take(pair.a, pair.b, AttributeStatus::matched);
    }
  }

  void take_settled(const std::vector<Match>& pairs) {
    for (const Match& pair : pairs) {
      if (result_.a[pair.a].status == AttributeStatus::unmatched &&
          result_.b[pair.b].status == AttributeStatus::unmatched)
        take(pair.a, pair.b, AttributeStatus::matched);
    }
  }

  void take_under_caps(std::optional<double> max_cost, const std::function<bool(Index, Index)>& plausible) {
    const auto cap = [&](Index a, Index b) {
      return max_cost.value_or(usual_cap(result_.a[a], result_.b[b]));
    };
    double lowest = HUGE_VAL;
    double highest = 0.0;
    const std::vector<Index> columns = unpaired(result_.b);
    for (const Index a : unpaired(result_.a)) {
      for (const Index b : columns) {
        if (!is_open(a, b)) continue;
        lowest = std::min(lowest, cap(a, b));
        highest = std::max(highest, cap(a, b));
      }
    }
    const auto price = [&](Index a, Index b) {
      const bool fits = costs_(a, b) <= cap(a, b) && (max_cost || !plausible || plausible(a, b));
      return fits ? costs_(a, b) : not_a_number;
    };
    // Were each pair's gain counted from its own cap, a column with few values would beat an exact copy.
    take_cheapest(price, lowest, AttributeStatus::matched);
    if (highest > lowest) take_cheapest(price, highest, AttributeStatus::matched);
  }

  void take_conversions(Support support) {
    if (conversions_.empty()) return;
    const auto price = [&](Index a, Index b) {
      const Conversion* conversion = conversion_of(a, b);
      return conversion != nullptr && conversion->support == support ? conversion->cost : not_a_number;
    };
    take_cheapest(price, HUGE_VAL,
                  support == Support::weak ? AttributeStatus::suggested : AttributeStatus::matched,
                  /*converts=*/true);
  }

  void suggest_the_rest() {
    take_cheapest([&](Index a, Index b) { return costs_(a, b); }, HUGE_VAL, AttributeStatus::suggested);
  }

  /// Says how sure a pair is, and by what conversion it would be closer.
  void describe(Match& match) const {
    const Conversion* conversion = conversion_of(match.a, match.b);
    const bool is_match = result_.a[match.a].status == AttributeStatus::matched;
    if (conversion != nullptr) {
      const bool has_no_cost = match.pinned && std::isnan(match.cost);
      const bool is_pinned_recoding = match.pinned && !conversion->levels_a.empty();
      if (!is_match || has_no_cost || is_pinned_recoding || conversion->support > Support::weak) {
        add_conversion(match, *conversion, is_match);
      } else {
        // A near miss shows that a pinned pair needs some change of units, but not which.
        match.ambiguous = match.pinned;
      }
    }
    if (std::isnan(match.cost)) throw incomparable_pin(result_.a[match.a], result_.b[match.b]);
    match.runner_up = runner_up(match.a, match.b);
    if (!match.runner_up) return;
    const AttributePair& rival = *match.runner_up;
    match.margin = rival.cost - match.cost;
    match.has_close_rival =
        discounted(rival) - discounted(match) <= sampling_noise(result_.a[match.a], result_.b[match.b]);
    match.ambiguous = match.ambiguous || match.has_close_rival;
  }

  void list_candidates() {
    std::vector<Index> partner(result_.a.size(), unassigned);
    for (const Match& match : result_.matches) partner[match.a] = match.b;
    const auto offer = [](std::vector<Candidate>& list, const Candidate& candidate) {
      list.insert(std::ranges::upper_bound(list, candidate.cost, {}, &Candidate::cost), candidate);
      if (list.size() > most_candidates) list.pop_back();
    };
    for (Index a = 0; a < costs_.rows; ++a) {
      for (Index b = 0; b < costs_.columns; ++b) {
        const Conversion* conversion = conversion_of(a, b);
        const double cost = conversion != nullptr ? conversion->cost : costs_(a, b);
        if (partner[a] == b || std::isnan(cost) || !constraints_.allowed(a, b)) continue;
        offer(result_.a[a].candidates, {b, cost, conversion != nullptr});
        offer(result_.b[b].candidates, {a, cost, conversion != nullptr});
      }
    }
  }

 private:
  static Error incomparable_pin(const Attribute& a, const Attribute& b) {
    if (a.type == b.type)
      return usage_error("--pin {}={}: a group of one row cannot be compared; drop the pin", a.name, b.name);
    return usage_error(
        "--pin {}={} pairs the types {} and {}; give both one type with --type, or drop the pin", a.name,
        b.name, attribute_type_names[a.type], attribute_type_names[b.type]);
  }

  /// A pair that matches as it stands is converted too, if the conversion is sure or the pair is pinned.
  static void add_conversion(Match& match, const Conversion& conversion, bool is_match) {
    if (conversion.levels_a.empty()) match.units = conversion.units;
    for (std::size_t i = 0; i < conversion.levels_a.size(); ++i)
      match.recoding.push_back({conversion.levels_a[i], conversion.levels_b[i]});
    const bool is_sure = conversion.support >= Support::strong;
    match.ambiguous = !is_sure && (is_match || match.converted);
    if (!is_match || !(is_sure || std::isnan(match.cost) || (match.pinned && !match.units))) return;
    match.converted = true;
    match.cost = conversion.cost;
  }

  [[nodiscard]] double discounted(const AttributePair& pair) const {
    return pair.cost - constraints_.name_discount(pair.a, pair.b);
  }

  [[nodiscard]] bool is_open(Index a, Index b) const {
    return !std::isnan(costs_(a, b)) && constraints_.allowed(a, b);
  }

  [[nodiscard]] const Conversion* conversion_of(Index a, Index b) const {
    const auto entry = conversions_.find({a, b});
    return entry == conversions_.end() ? nullptr : entry->second;
  }

  /// Pairs the attributes that are still free, each pair at a price of at most the cap. NaN rules a pair out.
  void take_cheapest(const std::function<double(Index, Index)>& price, double cap, AttributeStatus status,
                     bool converts = false) {
    const std::vector<Index> rows = unpaired(result_.a);
    const std::vector<Index> columns = unpaired(result_.b);
    // No cost is above 2, so from this cap on one more pair outweighs all costs. A larger one only loses
    // digits.
    cap = std::min(cap, static_cast<double>(2 * std::min(rows.size(), columns.size()) + 1));
    Matrix gains(std::ssize(rows), std::ssize(columns));
    for (Index i = 0; i < gains.rows(); ++i) {
      for (Index j = 0; j < gains.columns(); ++j) {
        const double cost =
            constraints_.allowed(rows[i], columns[j]) ? price(rows[i], columns[j]) : not_a_number;
        // A pair exactly at its cap is a match, so it must beat no pair at all.
        gains(i, j) = cost <= cap ? discounted({rows[i], columns[j], cost}) - cap - 10 * cost_rounding : 0.0;
      }
    }
    const std::vector<Index> column_of = cheapest_assignment(gains.view(), context_);
    for (Index i = 0; i < gains.rows(); ++i) {
      if (column_of[i] == unassigned || gains(i, column_of[i]) == 0.0) continue;
      Match& match = take(rows[i], columns[column_of[i]], status);
      // A suggestion keeps the figures of its columns as they stand, if there are any.
      match.converted = converts && (status == AttributeStatus::matched || std::isnan(match.cost));
      if (match.converted) match.cost = price(match.a, match.b);
    }
  }

  [[nodiscard]] std::optional<AttributePair> runner_up(Index a, Index b) const {
    std::optional<AttributePair> best;
    const auto consider = [&](Index i, Index j) {
      const Conversion* conversion = conversion_of(i, j);
      const bool converts = conversion != nullptr && conversion->support != Support::weak;
      const double cost = converts ? conversion->cost : costs_(i, j);
      if ((i != a || j != b) && !std::isnan(cost) && constraints_.allowed(i, j) &&
          (!best || discounted({i, j, cost}) < discounted(*best)))
        best = {i, j, cost};
    };
    for (Index j = 0; j < costs_.columns; ++j) consider(a, j);
    for (Index i = 0; i < costs_.rows; ++i) consider(i, b);
    return best;
  }

  Match& take(Index a, Index b, AttributeStatus status) {
    result_.a[a].status = result_.b[b].status = status;
    std::vector<Match>& list = status == AttributeStatus::matched ? result_.matches : result_.suggested;
    Match& match = list.emplace_back(Match{{a, b, costs_(a, b)}});
    match.pinned = constraints_.pinned(a, b);
    return match;
  }

  const Context& context_;
  MatchResult& result_;
  const Constraints& constraints_;
  MatrixView costs_;
  std::map<std::pair<Index, Index>, const Conversion*> conversions_;
};

/// Where most pairs are as close as two samples of one column, and some columns are left over or converted, a
/// far costlier pair may be two unrelated columns that lack their partners.
void doubt_loose_matches(MatchResult& result) {
  const auto is_loose = [&](const Match& match) {
    return match.cost > std::max(0.01, close_cost(result.a[match.a], result.b[match.b]));
  };
  const bool all_are_plain = result.matches.size() >= std::max(result.a.size(), result.b.size()) &&
                             std::ranges::none_of(result.matches, &Match::converted);
  if (all_are_plain || 3 * std::ranges::count_if(result.matches, is_loose) > std::ssize(result.matches))
    return;
  for (Match& match : result.matches) {
    const bool is_explained = match.pinned || match.units || !match.recoding.empty();
    if (is_loose(match) && !is_explained && result.a[match.a].type <= AttributeType::date)
      match.ambiguous = true;
  }
}

}  // namespace

std::vector<Index> unpaired(const std::vector<Attribute>& attributes) {
  std::vector<Index> positions;
  for (Index i = 0; i < std::ssize(attributes); ++i) {
    if (attributes[i].status == AttributeStatus::unmatched) positions.push_back(i);
  }
  return positions;
}

MemoryPlan pairing_memory(Index a, Index b) {
  const Index attribute_bytes = (a + b) * 8192;
  const Index cost_bytes = a * b * Index{sizeof(double)};
  // The costs and bandwidths, and their copies while they are gathered and assigned.
  return {.work_bytes = attribute_bytes + 6 * cost_bytes, .remedy = "match fewer columns"};
}

Context holding_costs(const Context& context, Index a, Index b) {
  const MemoryPlan plan = pairing_memory(a, b);
  context.require(plan.work_bytes, plan.remedy);
  return context.holding(plan.work_bytes);
}

void take_plain_matches(const Context& context, MatchResult& result, const Constraints& constraints,
                        std::optional<double> max_cost, const PairingHints& hints) {
  Pairing pairing(context, result, constraints);
  pairing.take_pins();
  if (!max_cost) pairing.take_crossed_namesakes();
  pairing.take_settled(hints.settled);
  pairing.take_under_caps(max_cost, hints.plausible);
}

void complete_pairs(const Context& context, MatchResult& result, const Constraints& constraints,
                    std::span<const Conversion> conversions) {
  Pairing pairing(context, result, constraints, conversions);
  for (const Support support : {Support::spelt, Support::strong, Support::doubtful, Support::weak})
    pairing.take_conversions(support);
  pairing.suggest_the_rest();
  LocalWork work(context);
  for (std::vector<Match>* pairs : {&result.matches, &result.suggested}) {
    std::ranges::sort(*pairs, {}, &Match::a);
    for (Match& match : *pairs) {
      work.update();
      pairing.describe(match);
    }
  }
  pairing.list_candidates();
  doubt_loose_matches(result);
}

void conclude_pairs(MatchResult& result, Log& log) {
  constexpr std::array warnings{
      "another pair fits about as well as the match of {}; settle it with --pin or --forbid",
      "some levels of {} could have other partners; check the recoding, and settle them with --pin-level",
      "unrelated columns could fit as well as the match of {}; check it, and rule it out with --forbid if it "
      "is wrong"};
  std::array<std::vector<std::string>, warnings.size()> names;
  for (const Match& match : result.matches) {
    result.total_cost += match.cost;
    const std::size_t doubt = match.has_close_rival ? 0 : match.doubtful_levels.empty() ? 2 : 1;
    if (match.ambiguous) names[doubt].push_back(result.a[match.a].name);
  }
  for (std::size_t doubt = 0; doubt < warnings.size(); ++doubt) {
    if (!names[doubt].empty())
      log.warn(fmt::format(fmt::runtime(warnings[doubt]), quoted_list(names[doubt])));
  }
}

}  // namespace mmdkit::matching

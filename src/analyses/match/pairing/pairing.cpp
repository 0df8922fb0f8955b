#include "analyses/match/pairing/pairing.hpp"

#include <cmath>
#include <unordered_map>

#include "analyses/match/pairing/assignment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

/// Costs that are equal in exact arithmetic differ by less than this.
constexpr double cost_rounding = 1e-12;

/// The size of a cost between two samples of one distribution.
double sampling_noise(const Attribute& a, const Attribute& b) {
  return 1.0 / static_cast<double>(a.count) + 1.0 / static_cast<double>(b.count);
}

std::vector<Index> unpaired(const std::vector<Attribute>& attributes) {
  std::vector<Index> positions;
  for (Index i = 0; i < std::ssize(attributes); ++i) {
    if (attributes[i].status == AttributeStatus::unmatched) positions.push_back(i);
  }
  return positions;
}

/// Gives rows their namesakes wherever an exchange of partners leaves the total as it is.
void prefer_namesakes(MatrixView costs, const std::vector<Index>& namesake, std::vector<Index>& column_of) {
  std::vector<Index> row_of(costs.columns, unassigned);
  for (Index row = 0; row < costs.rows; ++row) {
    if (column_of[row] != unassigned) row_of[column_of[row]] = row;
  }
  const auto cost = [&](Index row, Index column) {
    return row == unassigned || column == unassigned ? 0.0 : costs(row, column);
  };
  for (Index row = 0; row < costs.rows; ++row) {
    const Index wanted = namesake[row];
    if (wanted == unassigned || costs(row, wanted) == 0.0) continue;
    const Index held = column_of[row];
    const Index rival = row_of[wanted];
    if (cost(row, wanted) + cost(rival, held) > cost(row, held) + cost(rival, wanted) + cost_rounding)
      continue;
    if (rival != unassigned) column_of[rival] = held;
    if (held != unassigned) row_of[held] = rival;
    column_of[row] = wanted;
    row_of[wanted] = row;
  }
}

class Pairing {
 public:
  Pairing(MatchResult& result, const Constraints& constraints)
      : result_(result),
        constraints_(constraints),
        costs_{result.costs.data(), std::ssize(result.a), std::ssize(result.b), std::ssize(result.b)} {}

  void take_pins() {
    for (Index a = 0; a < costs_.rows; ++a) {
      for (Index b = 0; b < costs_.columns && constraints_.has_pin_a(a); ++b) {
        if (!constraints_.pinned(a, b)) continue;
        if (!is_open(a, b)) throw incomparable_pin(result_.a[a], result_.b[b]);
        take(a, b, AttributeStatus::matched);
      }
    }
  }

  /// Pairs the attributes that are still free, each pair at no more than its cap.
  void take_cheapest(std::optional<double> cap, AttributeStatus status) {
    const std::vector<Index> rows = unpaired(result_.a);
    const std::vector<Index> columns = unpaired(result_.b);
    // No cost is above 2, so from this cap on one more pair outweighs all costs. A larger one only loses
    // digits.
    const auto decisive_cap = static_cast<double>(2 * std::min(rows.size(), columns.size()) + 1);
    Matrix gains(std::ssize(rows), std::ssize(columns));
    for (Index i = 0; i < gains.rows(); ++i) {
      for (Index j = 0; j < gains.columns(); ++j) {
        const Index a = rows[i];
        const Index b = columns[j];
        const double limit =
            std::min(cap.value_or(0.1 + sampling_noise(result_.a[a], result_.b[b])), decisive_cap);
        // A pair exactly at its cap is a match, so it must beat no pair at all.
        gains(i, j) =
            is_open(a, b) && costs_(a, b) <= limit ? costs_(a, b) - limit - 10 * cost_rounding : 0.0;
      }
    }
    std::vector<Index> column_of = cheapest_assignment(gains.view());
    prefer_namesakes(gains.view(), namesakes(rows, columns), column_of);
    for (Index i = 0; i < gains.rows(); ++i) {
      if (column_of[i] != unassigned && gains(i, column_of[i]) < 0.0)
        take(rows[i], columns[column_of[i]], status);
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

  [[nodiscard]] bool is_open(Index a, Index b) const {
    return !std::isnan(costs_(a, b)) && constraints_.allowed(a, b);
  }

  [[nodiscard]] std::vector<Index> namesakes(const std::vector<Index>& rows,
                                             const std::vector<Index>& columns) const {
    std::unordered_map<std::string, Index> column_named;
    for (Index j = 0; j < std::ssize(columns); ++j)
      column_named.emplace(lower_case(result_.b[columns[j]].name), j);
    std::vector<Index> found(rows.size(), unassigned);
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const auto entry = column_named.find(lower_case(result_.a[rows[i]].name));
      if (entry != column_named.end()) found[i] = entry->second;
    }
    return found;
  }

  [[nodiscard]] std::optional<AttributePair> runner_up(Index a, Index b) const {
    std::optional<AttributePair> best;
    const auto consider = [&](Index i, Index j) {
      if ((i != a || j != b) && is_open(i, j) && (!best || costs_(i, j) < best->cost))
        best = {i, j, costs_(i, j)};
    };
    for (Index j = 0; j < costs_.columns; ++j) consider(a, j);
    for (Index i = 0; i < costs_.rows; ++i) consider(i, b);
    return best;
  }

  void take(Index a, Index b, AttributeStatus status) {
    Match match{{a, b, costs_(a, b)}};
    match.pinned = constraints_.pinned(a, b);
    match.runner_up = runner_up(a, b);
    if (match.runner_up) {
      match.margin = match.runner_up->cost - match.cost;
      match.ambiguous = *match.margin <= sampling_noise(result_.a[a], result_.b[b]);
    }
    result_.a[a].status = result_.b[b].status = status;
    (status == AttributeStatus::matched ? result_.matches : result_.suggested).push_back(match);
  }

  MatchResult& result_;
  const Constraints& constraints_;
  MatrixView costs_;
};

}  // namespace

Context holding_costs(const Context& context, Index a, Index b) {
  // The costs and bandwidths, and their copies while they are gathered and assigned.
  const Index bytes = a * b * 6 * Index{sizeof(double)};
  context.require(bytes, "match fewer columns");
  return context.holding(bytes);
}

void choose_pairs(MatchResult& result, const Constraints& constraints, std::optional<double> max_cost,
                  Log& log) {
  Pairing pairing(result, constraints);
  pairing.take_pins();
  pairing.take_cheapest(max_cost, AttributeStatus::matched);
  pairing.take_cheapest(HUGE_VAL, AttributeStatus::suggested);
  std::ranges::sort(result.matches, {}, &Match::a);

  std::vector<std::string> doubtful;
  for (const Match& match : result.matches) {
    result.total_cost += match.cost;
    if (match.ambiguous) doubtful.push_back(result.a[match.a].name);
  }
  if (!doubtful.empty()) {
    log.warn(
        fmt::format("another pair fits about as well as the match of {}; settle it with --pin or --forbid",
                    quoted_list(doubtful)));
  }
}

}  // namespace mmdkit

#include "analyses/match/evidence/levels.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "analyses/match/evidence/joint.hpp"
#include "analyses/match/pairing/assignment.hpp"
#include "analyses/match/pairing/pair_tasks.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/cell_format.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::matching {
namespace {

constexpr std::size_t most_witnesses = 40;
constexpr Index levels_of_witness = 12;
/// A pair is sure if every assignment without it costs this much more. If an exchange is expected to cost d
/// more than the truth, its excess has the variance 4 d r, where r of about 2.5 allows for correlated
/// columns. So it wins by this margin in at most one case of a thousand, whatever d is.
constexpr double sure_margin = 25.0;
/// No sample counts as more precise than one of so many rows, since two tables' populations differ a little.
constexpr double most_effective_rows = 5000.0;

/// One column's levels, and the other columns' moments in the rows of each.
struct LevelSide {
  LevelSide(const LevelCounts& counted, const Attribute& attribute, const Column& sample)
      : levels(counted),
        cells(static_cast<double>(attribute.count)),
        partner(counted.names.size(), unassigned) {
    for (Index level = 0; level < size(); ++level) position.add(lower_case(levels.names[level]), level);
    const auto find = [&](const std::string& name) { return std::max(position.find(name), unassigned); };
    std::vector<Index> of_code;
    for (const std::string& level : sample.levels) of_code.push_back(find(level));
    for (const std::int32_t code : sample.codes) of_row.push_back(code < 0 ? unassigned : of_code[code]);
    for (const double code : sample.numbers) of_row.push_back(find(number_cell(code + 0.0)));
  }

  [[nodiscard]] Index size() const { return std::ssize(levels.names); }
  [[nodiscard]] double proportion(Index level) const {
    return static_cast<double>(levels.counts[level]) / cells;
  }

  /// `first_row` is that of this table among the pooled rows.
  void measure(std::span<const JointColumn* const> witnesses, Index first_row) {
    Index width = 0;
    for (const JointColumn* witness : witnesses) width += witness->width();
    rows.assign(size(), 0.0);
    sums.assign(size(), std::vector<double>(width));
    squares = sums;
    for (Index row = 0; row < std::ssize(of_row); ++row) {
      const Index level = of_row[row];
      if (level == unassigned) continue;
      ++rows[level];
      Index start = 0;
      for (const JointColumn* witness : witnesses) {
        const Index feature = witness->ranks.empty() ? witness->codes[first_row + row] : 0;
        if (feature >= 0) {
          const double value = witness->value(first_row + row, feature);
          sums[level][start + feature] += value;
          squares[level][start + feature] += value * value;
        }
        start += witness->width();
      }
    }
  }

  [[nodiscard]] std::vector<Index> free_levels() const {
    std::vector<Index> free;
    for (Index level = 0; level < size() && free.size() < most_assigned_levels; ++level) {
      if (partner[level] == unassigned) free.push_back(level);
    }
    return free;
  }

  const LevelCounts& levels;
  double cells;
  NameIndex position;
  std::vector<Index> partner;
  /// The level of each sampled row.
  std::vector<Index> of_row;
  /// For each level, its sampled rows, and each feature's sum and sum of squares in them.
  std::vector<double> rows;
  std::vector<std::vector<double>> sums;
  std::vector<std::vector<double>> squares;
};

struct ChiSquare {
  double value = 0.0;
  double freedom = 0.0;
};

double assignment_total(const Matrix& costs) {
  const std::vector<Index> column_of = cheapest_assignment(costs.view());
  double sum = 0.0;
  for (Index row = 0; row < costs.rows(); ++row)
    sum += column_of[row] == unassigned ? 0.0 : costs(row, column_of[row]);
  return sum;
}

class LevelCheck {
 public:
  LevelCheck(LevelSide a, LevelSide b) : a_(std::move(a)), b_(std::move(b)) {}

  void pin(const std::string& column, const NamePair& names) {
    const Index i = a_.position.find(lower_case(names.a));
    const Index j = b_.position.find(lower_case(names.b));
    if (i < 0 || j < 0) {
      throw usage_error("--pin-level {}={}={}: the {} input has no level \"{}\" there; choose from {}",
                        column, names.a, names.b, i < 0 ? "first" : "second", i < 0 ? names.a : names.b,
                        quoted_list((i < 0 ? a_ : b_).levels.names, 30));
    }
    if (a_.partner[i] != j && (a_.partner[i] != unassigned || b_.partner[j] != unassigned))
      throw usage_error("--pin-level {}={}={} contradicts another; each level can have one partner", column,
                        names.a, names.b);
    take(i, j);
  }

  /// Counts the rows of equal ids under each pair of levels, and keeps the counts if their adjusted Rand
  /// index shows that the one level follows from the other. Returns whether it does.
  bool link(Index shared) {
    std::vector<double> in_a(a_.size());
    std::vector<double> in_b(b_.size());
    // The pairs of rows: all, and those that share a level in A, in B and in both.
    double rows = 0.0;
    std::array<double, 3> alike{};
    for (Index row = 0; row < shared; ++row) {
      const Index i = a_.of_row[row];
      const Index j = b_.of_row[row];
      if (i == unassigned || j == unassigned) continue;
      ++rows;
      alike = {alike[0] + in_a[i]++, alike[1] + in_b[j]++, alike[2] + links_[{i, j}]++};
    }
    const double by_chance = alike[0] * alike[1] / (0.5 * rows * (rows - 1.0));
    if (!(rows >= 30 && alike[2] - by_chance > 0.6 * (0.5 * (alike[0] + alike[1]) - by_chance)))
      links_.clear();
    return !links_.empty();
  }

  void settle(std::span<const JointColumn* const> witnesses, Match& match) {
    take_spelt(match);
    a_.measure(witnesses, 0);
    b_.measure(witnesses, std::ssize(a_.of_row));
    match.doubtful_levels.clear();
    assign_rest(match);
    match.recoding.clear();
    match.lone_levels.clear();
    double cost = 0.0;
    for (Index i = 0; i < a_.size(); ++i) {
      const Index j = a_.partner[i];
      cost += std::pow(a_.proportion(i) - (j == unassigned ? 0.0 : b_.proportion(j)), 2);
      if (j == unassigned) continue;
      match.recoding.push_back({a_.levels.names[i], b_.levels.names[j]});
      if (std::min(a_.levels.counts[i], b_.levels.counts[j]) == 1)
        match.lone_levels.push_back(a_.levels.names[i]);
    }
    for (Index j = 0; j < b_.size(); ++j)
      cost += b_.partner[j] == unassigned ? std::pow(b_.proportion(j), 2) : 0.0;
    if (match.converted) match.cost = cost;
  }

 private:
  void take(Index i, Index j) {
    a_.partner[i] = j;
    b_.partner[j] = i;
  }

  /// Takes the pairs that are spelt alike. Equal numbers may be unrelated codes, and are left to the
  /// evidence.
  void take_spelt(const Match& match) {
    double spelt = 0.0;
    for (const NamePair& names : match.recoding) {
      const Index i = a_.position.find(lower_case(names.a));
      const Index j = b_.position.find(lower_case(names.b));
      const std::string key = level_key(names.a);
      if (key == level_key(names.b) || abbreviates(key, level_key(names.b))) spelt += a_.proportion(i);
      if (key == level_key(names.b) && !is_integer(key) && a_.partner[i] == unassigned &&
          b_.partner[j] == unassigned)
        take(i, j);
    }
    are_spelt_ = spelt >= 0.8;
  }

  [[nodiscard]] double proportion_variance() const {
    return 0.25 * (1.0 / a_.cells + 1.0 / b_.cells + 1.0 / most_effective_rows);
  }

  [[nodiscard]] ChiSquare misfit(Index i, Index j) const {
    ChiSquare sum{root_gap(a_.proportion(i), b_.proportion(j)) / proportion_variance(), 1.0};
    const double m = a_.rows[i];
    const double n = b_.rows[j];
    for (std::size_t k = 0; m > 0 && n > 0 && k < a_.sums[i].size(); ++k) {
      const double both = a_.sums[i][k] + b_.sums[j][k];
      const double variance = (a_.squares[i][k] + b_.squares[j][k] - both * both / (m + n)) / (m + n - 1.0);
      if (variance < 1e-9) continue;
      sum.value += std::pow(a_.sums[i][k] / m - b_.sums[j][k] / n, 2) /
                   (variance * (1.0 / m + 1.0 / n + 1.0 / most_effective_rows));
      ++sum.freedom;
    }
    return sum;
  }

  /// What speaks for a pair beside its fit: that its levels would otherwise lack partners, their spelling,
  /// and rows of equal ids.
  [[nodiscard]] double credit(Index i, Index j) const {
    const double unpaired = (a_.proportion(i) + b_.proportion(j)) / proportion_variance();
    const std::array keys{level_key(a_.levels.names[i]), level_key(b_.levels.names[j])};
    const bool is_short = are_spelt_ && (keys[0] == keys[1] || abbreviates(keys[0], keys[1]));
    const auto linked = links_.find({i, j});
    return unpaired + (is_short ? 2.0 * sure_margin + 0.05 * unpaired : 0.0) +
           (linked == links_.end() ? 0.0 : 2.0 * sure_margin * linked->second);
  }

  void assign_rest(Match& match) {
    const std::vector<Index> rows = a_.free_levels();
    const std::vector<Index> columns = b_.free_levels();
    Matrix costs(std::ssize(rows), std::ssize(columns));
    for (Index r = 0; r < costs.rows(); ++r) {
      for (Index c = 0; c < costs.columns(); ++c) {
        const ChiSquare fit = misfit(rows[r], columns[c]);
        costs(r, c) = fit.value - fit.freedom - credit(rows[r], columns[c]);
      }
    }
    const std::vector<Index> column_of = cheapest_assignment(costs.view());
    std::vector<Index> paired = indices({0, costs.rows()});
    std::erase_if(paired, [&](Index r) { return column_of[r] == unassigned; });
    ChiSquare all;
    for (const Index r : paired) {
      take(rows[r], columns[column_of[r]]);
      const ChiSquare fit = misfit(rows[r], columns[column_of[r]]);
      all = {all.value + fit.value, all.freedom + fit.freedom};
    }
    // Where the populations differ, all chi-squares are too large by about this factor.
    const double dispersion = std::max(1.0, all.value / all.freedom);
    const double least = assignment_total(costs);
    for (const Index r : paired) {
      const double own = std::exchange(costs(r, column_of[r]), 1e9);
      const double margin = assignment_total(costs) - least;
      costs(r, column_of[r]) = own;
      const Index i = rows[r];
      const ChiSquare fit = misfit(i, a_.partner[i]);
      const bool is_vouched_for = links_.contains({i, a_.partner[i]}) ||
                                  (are_spelt_ && abbreviates(level_key(a_.levels.names[i]),
                                                             level_key(b_.levels.names[a_.partner[i]])));
      const bool fits_badly = fit.value > 3.0 * fit.freedom + sure_margin && !is_vouched_for;
      if (margin < sure_margin * (is_vouched_for ? 1.0 : dispersion) || fits_badly)
        match.doubtful_levels.push_back(a_.levels.names[i]);
    }
  }

  LevelSide a_;
  LevelSide b_;
  /// Whether most cells have a partner that is spelt alike or abbreviated, so that spelling is no accident.
  bool are_spelt_ = false;
  std::map<std::pair<Index, Index>, double> links_;
};

void promote_suggestions(MatchResult& result, const std::vector<bool>& is_linked) {
  std::erase_if(result.suggested, [&](const Match& pair) {
    if (!is_linked[pair.a]) return false;
    result.a[pair.a].status = result.b[pair.b].status = AttributeStatus::matched;
    result.matches.push_back(pair);
    return true;
  });
  std::ranges::sort(result.matches, {}, &Match::a);
}

}  // namespace

void check_recodings(const Context& context, MatchResult& result, const PreparedTable& a,
                     const PreparedTable& b, const EvidenceRows& rows, const Constraints& constraints) {
  std::vector<Match*> recoded;
  for (Match* match : chosen_pairs(result)) {
    if (!match->recoding.empty()) {
      recoded.push_back(match);
    } else if (!constraints.known(match->a).levels.empty()) {
      throw usage_error("--pin-level names \"{}\", but that pair has too many values to be recoded",
                        result.a[match->a].name);
    }
  }
  if (recoded.empty()) return;

  // The witnesses are the columns that testify, by their position in A.
  std::map<Index, JointColumn> witnesses;
  const auto add_witness = [&](const Match& match) {
    const bool is_sure = result.a[match.a].status == AttributeStatus::matched && !match.has_close_rival;
    if (!is_sure || result.a[match.a].type == AttributeType::text ||
        (witnesses.size() == most_witnesses && !witnesses.contains(match.a)))
      return;
    witnesses[match.a] = pool_columns(rows.tables[0].columns[match.a], rows.tables[1].columns[match.b], match,
                                      levels_of_witness);
  };
  for (const Match& match : result.matches) {
    if (match.recoding.empty()) add_witness(match);
  }
  std::vector<bool> is_linked(result.a.size());
  LocalWork work(context);
  // In the second round, each recoding has the sure levels of all others as evidence.
  for (int round = 0; round < (recoded.size() > 1 ? 2 : 1); ++round) {
    for (Match* match : recoded) {
      work.update();
      LevelCheck check({a.counts[match->a], result.a[match->a], rows.tables[0].columns[match->a]},
                       {b.counts[match->b], result.b[match->b], rows.tables[1].columns[match->b]});
      for (const NamePair& names : constraints.known(match->a).levels)
        check.pin(result.a[match->a].name, names);
      if (check.link(rows.shared)) is_linked[match->a] = match->converted = true;
      std::vector<const JointColumn*> others;
      for (const auto& [column, witness] : witnesses) {
        if (column != match->a) others.push_back(&witness);
      }
      check.settle(others, *match);
      add_witness(*match);
    }
  }
  for (Match* match : recoded) {
    if (is_linked[match->a]) match->ambiguous = match->has_close_rival = false;
    match->ambiguous = match->ambiguous || !match->doubtful_levels.empty();
  }
  promote_suggestions(result, is_linked);
}

void doubt_inferred_levels(Match& match, const KnownConversion& known) {
  for (const NamePair& names : match.recoding) {
    const auto is_pin = [&](const NamePair& pin) { return lower_case(pin.a) == lower_case(names.a); };
    const std::array keys{level_key(names.a), level_key(names.b)};
    if (keys[0] != keys[1] && !abbreviates(keys[0], keys[1]) && std::ranges::none_of(known.levels, is_pin) &&
        std::ranges::count(match.doubtful_levels, names.a) == 0)
      match.doubtful_levels.push_back(names.a);
  }
}

}  // namespace mmdkit::matching

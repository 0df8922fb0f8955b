#include "analyses/match/conversions/recoding.hpp"

#include <cctype>
#include <cmath>
#include <map>

#include "analyses/match/pairing/assignment.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit::matching {
namespace {

constexpr std::size_t most_recoded_levels = 1000;
constexpr std::size_t most_numeric_codes = 60;
/// With fewer values a side, unrelated columns too often have like proportions.
constexpr Index values_for_proportions = 50;

std::vector<double> proportions_of(const LevelCounts& levels, Index count, std::size_t size) {
  std::vector<double> proportions(size);
  for (std::size_t i = 0; i < levels.counts.size(); ++i)
    proportions[i] = static_cast<double>(levels.counts[i]) / static_cast<double>(count);
  return proportions;
}

/// Which level of B stands for each of A's.
class LevelPairing {
 public:
  LevelPairing(const LevelCounts& a, std::span<const double> p, const LevelCounts& b,
               std::span<const double> q)
      : p_(p), q_(q), partner_(a.names.size(), unassigned), taken_(b.names.size()) {
    pair_equal(a, b, lower_case);
    unchanged_ = spelt_;
    pair_equal(a, b, level_key);
  }

  /// Pairs the levels that are left. `bonus` is what an abbreviation is worth beside like proportions.
  void assign_rest(std::optional<double> bonus) {
    std::vector<Index> rows;
    std::vector<Index> columns;
    for (Index i = 0; i < std::ssize(partner_) && rows.size() < most_assigned_levels; ++i) {
      if (partner_[i] == unassigned) rows.push_back(i);
    }
    for (Index j = 0; j < std::ssize(taken_) && columns.size() < most_assigned_levels; ++j) {
      if (!taken_[j]) columns.push_back(j);
    }
    const auto is_short = [&](Index i, Index j) { return bonus && abbreviates(keys_a_[i], keys_b_[j]); };
    Matrix costs(std::ssize(rows), std::ssize(columns));
    for (Index r = 0; r < costs.rows(); ++r) {
      for (Index c = 0; c < costs.columns(); ++c) {
        const double both = p_[rows[r]] + q_[columns[c]];
        // What the two would cost unpaired is subtracted, so that the rarest levels are those left over.
        costs(r, c) = root_gap(p_[rows[r]], q_[columns[c]]) - both -
                      (is_short(rows[r], columns[c]) ? bonus.value_or(0.0) + 0.05 * both : 0.0);
      }
    }
    const std::vector<Index> column_of = cheapest_assignment(costs.view());
    for (Index r = 0; r < costs.rows(); ++r) {
      if (column_of[r] != unassigned)
        take(rows[r], columns[column_of[r]], is_short(rows[r], columns[column_of[r]]));
    }
  }

  [[nodiscard]] Conversion conversion(const LevelCounts& a, const LevelCounts& b, Support support) const {
    Conversion conversion{{.cost = cost()}, support};
    for (std::size_t i = 0; i < partner_.size(); ++i) {
      if (partner_[i] == unassigned) continue;
      conversion.levels_a.push_back(a.names[i]);
      conversion.levels_b.push_back(b.names[partner_[i]]);
    }
    return conversion;
  }

  /// The fractions of A's cells whose level was paired by its spelling, and whose level is unchanged.
  [[nodiscard]] double spelt() const { return spelt_; }
  [[nodiscard]] double unchanged() const { return unchanged_; }

  [[nodiscard]] double cost() const {
    double sum = 0.0;
    for (std::size_t i = 0; i < partner_.size(); ++i)
      sum += std::pow(p_[i] - (partner_[i] == unassigned ? 0.0 : q_[partner_[i]]), 2);
    for (std::size_t j = 0; j < taken_.size(); ++j) sum += taken_[j] ? 0.0 : q_[j] * q_[j];
    return sum;
  }

 private:
  void take(Index i, Index j, bool by_spelling) {
    partner_[i] = j;
    taken_[j] = true;
    if (by_spelling) spelt_ += p_[i];
  }

  void pair_equal(const LevelCounts& a, const LevelCounts& b, std::string (*key)(std::string_view)) {
    keys_a_.resize(a.names.size());
    keys_b_.resize(b.names.size());
    std::ranges::transform(a.names, keys_a_.begin(), key);
    std::ranges::transform(b.names, keys_b_.begin(), key);
    const NameIndex in_b(keys_b_);
    for (Index i = 0; i < std::ssize(keys_a_); ++i) {
      const Index j = in_b.find(keys_a_[i]);
      if (j >= 0 && partner_[i] == unassigned && !taken_[j]) take(i, j, true);
    }
  }

  std::span<const double> p_;
  std::span<const double> q_;
  std::vector<std::string> keys_a_;
  std::vector<std::string> keys_b_;
  std::vector<Index> partner_;
  std::vector<bool> taken_;
  double spelt_ = 0.0;
  double unchanged_ = 0.0;
};

/// The support from two descending lists of proportions of one length, or none if they differ.
std::optional<Support> support_of_proportions(std::span<const double> p, std::span<const double> q,
                                              double noise) {
  const auto levels = static_cast<double>(p.size());
  double gap = 0.0;
  double unevenness = 0.0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    gap += root_gap(p[i], q[i]);
    unevenness += root_gap(0.5 * (p[i] + q[i]), 1.0 / levels);
  }
  // The gap is noise / 4 times a chi-square, of which sorting takes away about half.
  const double tolerance = 0.002 + 0.25 * noise * (0.5 * levels + 10.0);
  if (gap > tolerance) return {};
  // Equal proportions are common among unrelated columns, and one proportion can agree by chance.
  if (unevenness <= tolerance) return Support::weak;
  return p.size() > 2 && unevenness > 4.0 * tolerance ? Support::strong : Support::doubtful;
}

/// A few whole numbers as levels, in ascending order. Other numbers give none.
LevelCounts counted_codes(std::span<const double> numbers) {
  std::map<double, Index> counts;
  for (const double number : numbers) {
    if (std::isnan(number)) continue;
    ++counts[number];
    if (number != std::floor(number) || counts.size() > most_numeric_codes) return {};
  }
  LevelCounts codes;
  for (const auto& [number, count] : counts) {
    codes.names.push_back(number_cell(number + 0.0));
    codes.counts.push_back(count);
  }
  return codes;
}

}  // namespace

std::string level_key(std::string_view level) {
  std::string key = lower_case(level);
  std::erase_if(key, [](unsigned char letter) {
    return letter < 0x80 && std::isalnum(letter) == 0 && letter != '<' && letter != '>' && letter != '+';
  });
  // A minus sign is no punctuation: -1 is another code than 1.
  if (level.starts_with('-') && is_integer(key)) key.insert(0, 1, '-');
  if (key == "true") return "yes";
  return key == "false" ? "no" : key;
}

bool abbreviates(std::string_view brief, std::string_view full) {
  if (brief.size() > full.size()) std::swap(brief, full);
  if (full == "yes") return brief == "y" || brief == "t" || brief == "1";
  if (full == "no") return brief == "n" || brief == "f" || brief == "0";
  if (brief.empty() || brief.front() != full.front() || is_integer(brief)) return false;
  for (const char letter : full) {
    if (brief.starts_with(letter)) brief.remove_prefix(1);
  }
  return brief.empty();
}

Bag LevelCounts::bag(const Recoder& recoder) const {
  return {counts, [this, &recoder](Index level) { return level_vector(recoder(names[level])); }};
}

LevelCounts count_levels(const Column& column) {
  static_assert(most_recoded_levels <= Column::most_spellings);
  if (column.type == AttributeType::date || column.levels.size() > most_recoded_levels) return {};
  const LevelCounts found = column.is_numeric() ? counted_codes(column.numbers)
                                                : LevelCounts{column.spellings, column.level_counts()};
  std::vector<Index> order = indices({0, std::ssize(found.counts)});
  std::ranges::stable_sort(order, std::greater(), [&](Index level) { return found.counts[level]; });
  return {items_at(found.names, order), items_at(found.counts, order)};
}

std::optional<Conversion> try_recoding(const Attribute& a, const LevelCounts& x, const Attribute& b,
                                       const LevelCounts& y) {
  if (x.names.empty() || y.names.empty()) return {};
  const std::size_t size = std::max(x.names.size(), y.names.size());
  const std::vector<double> p = proportions_of(x, a.count, size);
  const std::vector<double> q = proportions_of(y, b.count, size);
  // No recoding costs less than that of the levels in order.
  double least_cost = 0.0;
  for (std::size_t i = 0; i < size; ++i) least_cost += std::pow(p[i] - q[i], 2);
  if (least_cost > usual_cap(a, b)) return {};

  const double noise = sampling_noise(a, b);
  const LevelPairing alike(x, p, y, q);
  LevelPairing pairing = alike;
  pairing.assign_rest(2.0 * noise);
  std::optional<Support> support;
  if (pairing.spelt() >= 0.8) {
    // Where the shares differ, an initial or a code like 1 may be an accident, and must not displace a better
    // fit.
    const Support if_loose =
        std::min(a.type, b.type) == AttributeType::number ? Support::doubtful : Support::strong;
    const double excess = pairing.cost() - close_cost(a, b);
    support = excess <= 0.0 ? Support::spelt : excess <= 0.02 ? if_loose : Support::weak;
  } else if (std::max(a.type, b.type) != AttributeType::text) {
    // The names are arbitrary, so an initial in common would only mislead.
    pairing = alike;
    pairing.assign_rest({});
    support = support_of_proportions(p, q, noise);
    const bool is_loose = pairing.cost() > close_cost(a, b);
    if (support && (is_loose || std::min(a.count, b.count) < values_for_proportions)) support = Support::weak;
  }
  const bool renames = pairing.unchanged() < 0.95 || std::min(a.type, b.type) == AttributeType::number;
  if (!support || !renames || pairing.cost() > usual_cap(a, b)) return {};
  return pairing.conversion(x, y, *support);
}

std::optional<Conversion> force_recoding(const Attribute& a, const LevelCounts& x, const Attribute& b,
                                         const LevelCounts& y, bool must_exist) {
  if (x.names.empty() || y.names.empty()) return {};
  const std::vector<double> p = proportions_of(x, a.count, x.names.size());
  const std::vector<double> q = proportions_of(y, b.count, y.names.size());
  LevelPairing pairing(x, p, y, q);
  pairing.assign_rest(2.0 * sampling_noise(a, b));
  const bool renames = pairing.unchanged() < 0.5 || a.type != b.type;
  if (!must_exist && (!renames || std::max(a.type, b.type) == AttributeType::text)) return {};
  return pairing.conversion(x, y, Support::strong);
}

}  // namespace mmdkit::matching

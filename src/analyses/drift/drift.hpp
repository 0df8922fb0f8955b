#pragma once

#include <array>
#include <optional>

#include "base/bytes.hpp"
#include "base/names.hpp"
#include "data/columns/column.hpp"
#include "parallel/context.hpp"

namespace mmdkit::drift {

struct DriftOptions {
  /// The most permutations for one column; 0 skips all tests. When empty, enough for one column to stand out
  /// among them all.
  std::optional<Index> permutations;
  double alpha = 0.05;
  std::uint64_t seed = 0;
  /// A change of a smaller size is negligible, unless it brings new extremes, levels or gaps.
  double min_size = 0.001;
  /// The column whose levels are also compared one by one, or nothing.
  std::string each;
};

/// Throws a usage error for a value out of range.
void validate(const DriftOptions& options);

/// The fraction of alpha that goes to the joint test. The columns get the rest.
inline constexpr double joint_fraction_of_alpha = 0.2;

enum class DriftStatus {
  compared,
  moved_on,    ///< Dates of another period, in which only gaps and far dates are sought.
  identifier,  ///< Keys, in which only gaps and repeats are sought.
  changed_type,
};
inline constexpr Names<DriftStatus, 4> drift_status_names{
    {"compared", "moved_on", "identifier", "changed_type"}};

/// One table's part of a column.
struct ColumnSide {
  AttributeType type = AttributeType::number;
  /// The number of cells that are not missing, and the fraction of cells that are.
  Index count = 0;
  double missing = 0.0;
  /// The number of strays, which count as neither.
  Index strays = 0;
  /// The currency, or the per cent sign.
  std::string unit;
  /// The percentiles 0, 1, ..., 100 of numbers, of dates in days since 1970, or of the lengths of text.
  std::vector<double> percentiles;
  double mean = not_a_number;
  double deviation = not_a_number;
  /// The fraction of the values above the column's `parting_value`.
  double above = not_a_number;

  [[nodiscard]] double percentile(Index percent) const {
    return percentiles.empty() ? not_a_number : percentiles[percent];
  }
  auto fields() {
    return MMDKIT_NAMED(type, count, missing, strays, unit, percentiles, mean, deviation, above);
  }
};

/// A category, or a word of a text, and the proportion of each table's cells that hold it.
struct LevelChange {
  std::string level;
  double a = 0.0;
  double b = 0.0;

  auto fields() { return MMDKIT_NAMED(level, a, b); }
};

/// The levels that only one table has.
struct OwnLevels {
  Index count = 0;
  /// The proportion of that table's cells that hold these levels.
  double share = 0.0;
  /// The names of the commonest of these levels that several rows hold, up to `levels_listed`.
  std::vector<std::string> commonest;

  auto fields() { return MMDKIT_NAMED(count, share, commonest); }
};

inline constexpr Index levels_listed = 20;

/// A kind of cell that one table holds at least twice as often as the other. The kernels hardly see a few
/// such cells, however wrong they are.
struct Oddity {
  enum class Kind {
    none,
    value,        ///< The one number `value`.
    above,        ///< The numbers above `value`.
    below,        ///< The numbers below `value`.
    level,        ///< The category `level`.
    strays,       ///< Cells that do not fit the column's type.
    far_dates,    ///< Dates far from their table's period.
    repeats,      ///< Keys that an earlier row has.
    one_key,      ///< The commonest key.
    placeholder,  ///< The one number `value`, which has taken the place of cells of any size.
    multiples,    ///< Extremes that arise as all values are `factor` times those of A.
  };
  Kind kind = Kind::none;
  /// The proportions of such cells.
  double a = 0.0;
  double b = 0.0;
  double p_value = not_a_number;
  double value = 0.0;
  std::string level;
  /// The power of ten that turns A's values into the extremes, or 1 if none does.
  double factor = 1.0;

  auto fields() { return MMDKIT_NAMED(kind, a, b, p_value, value, level, factor); }
};

/// Whether one of two proportions is at least twice the other.
inline bool differ_twofold(double a, double b) { return a != b && std::max(a, b) >= 2.0 * std::min(a, b); }

struct ColumnDrift {
  std::string name;
  DriftStatus status = DriftStatus::compared;
  /// The type under which the column was compared.
  AttributeType type = AttributeType::number;
  ColumnSide a;
  ColumnSide b;

  /// The unbiased MMD^2 between the cells that are not missing.
  double mmd2 = not_a_number;
  double bandwidth = not_a_number;
  /// The value at which the two distribution functions are furthest apart.
  double parting_value = not_a_number;
  /// The levels that changed most, up to `levels_listed`, with the largest change first.
  std::vector<LevelChange> levels;
  OwnLevels new_levels;
  OwnLevels vanished_levels;
  /// The oddity that is least likely by chance.
  Oddity oddity;
  /// What `mmd2` would be if the tables had no value in common, up to 1. Many rare levels make it small.
  double reach = 1.0;

  /// The p-values of the distribution, of the missing fraction, and of the oddities. Each
  /// is NaN where there is nothing to test.
  double p_distribution = not_a_number;
  double p_missing = not_a_number;
  double p_levels = not_a_number;

  /// These are set once all columns are done. `p_value` combines the three tests.
  double p_value = not_a_number;
  double p_adjusted = not_a_number;
  bool drifted = false;
  /// The change is beyond chance, but too small to count as drift.
  bool negligible = false;

  /// The larger of `mmd2` and the MMD^2 of being missing, under the equality kernel.
  [[nodiscard]] double size() const;
  [[nodiscard]] bool changed_unit() const { return !a.unit.empty() && !b.unit.empty() && a.unit != b.unit; }
  /// A new currency or a first stray is no matter of chance.
  [[nodiscard]] bool is_broken() const { return changed_unit() || (a.strays == 0 && b.strays > 0); }

  auto fields() {
    return MMDKIT_NAMED(name, status, type, a, b, mmd2, bandwidth, parting_value, levels, new_levels,
                        vanished_levels, oddity, reach, p_distribution, p_missing, p_levels);
  }
};

/// Two columns whose correlation changed. A number enters by its rank, and a category by one of its levels.
struct Relation {
  std::array<std::string, 2> columns;
  /// The level of each column, or nothing for a number.
  std::array<std::string, 2> levels;
  /// The correlations in A and in B, and their difference in standard errors.
  std::array<double, 2> correlations{};
  double z = 0.0;
  double p_adjusted = 1.0;
  /// For A and for B, the second column's mean in each class of the first: in the fifths of a number, or
  /// without a level and with it.
  std::array<std::vector<double>, 2> means;
};

/// The comparison of the reference A with one batch B, or of one segment of each.
struct DriftResult {
  std::array<std::string, 2> names;
  /// The level of `each` that the rows have, or nothing for whole tables.
  std::string segment;
  Index m = 0;
  Index n = 0;
  /// The columns that were compared or have moved on, and broken keys: the drifted ones first, and then by
  /// size.
  std::vector<ColumnDrift> columns;
  std::vector<ColumnDrift> changed_type;
  std::vector<std::string> identifiers;
  std::vector<std::string> only_a;
  std::vector<std::string> only_b;

  Index permutations = 0;
  /// The test of all columns together, whose `reject` goes by `joint_p_adjusted`.
  std::optional<JointTest> joint;
  double joint_p_adjusted = not_a_number;
  /// The pairs behind a joint test that rejects, the clearest first.
  std::vector<Relation> relations;
  std::vector<DriftResult> segments;
  /// The least adjusted p-value of any change that is not negligible, in the segments too; and the same as if
  /// there were no other batch or segment.
  double p_value = not_a_number;
  double p_alone = not_a_number;
  bool reject = false;

  [[nodiscard]] Index drifted() const { return std::ranges::count(columns, true, &ColumnDrift::drifted); }
  [[nodiscard]] bool layout_changed() const {
    return !only_a.empty() || !only_b.empty() || !changed_type.empty();
  }
  [[nodiscard]] bool changed() const { return reject || layout_changed(); }
};

/// Collective. Compares each batch with the reference: the columns of one name, each by itself and all
/// together. The batches divide the level equally, and within a batch half of it goes to the segments.
std::vector<DriftResult> find_drift(const Context& context, const ColumnTable& reference,
                                    std::span<const ColumnTable> batches, const DriftOptions& options);
MemoryPlan drift_memory(const Context& context, const ColumnTable& reference,
                        std::span<const ColumnTable> batches, const DriftOptions& options);

}  // namespace mmdkit::drift

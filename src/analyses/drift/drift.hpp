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
};

/// Throws a usage error for a value out of range.
void validate(const DriftOptions& options);

/// The fraction of alpha that goes to the joint test. The columns get the rest.
inline constexpr double joint_fraction_of_alpha = 0.2;

enum class DriftStatus {
  compared,
  moved_on,  ///< Dates of another period, of which only the missing fraction is tested.
  identifier,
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
  /// The percentiles 0, 1, ..., 100 of numbers, of dates in days since 1970, or of the lengths of text.
  std::vector<double> percentiles;
  double mean = not_a_number;
  double deviation = not_a_number;
  /// The fraction of the values above the column's `parting_value`.
  double above = not_a_number;

  [[nodiscard]] double percentile(Index percent) const {
    return percentiles.empty() ? not_a_number : percentiles[percent];
  }
  auto fields() { return MMDKIT_NAMED(type, count, missing, percentiles, mean, deviation, above); }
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
  /// The names of the commonest of these levels, up to `levels_listed`.
  std::vector<std::string> commonest;

  auto fields() { return MMDKIT_NAMED(count, share, commonest); }
};

inline constexpr Index levels_listed = 20;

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

  /// The p-values of the distribution, of the missing fraction, and of rare levels that one table lacks. Each
  /// is NaN where there is nothing to test.
  double p_distribution = not_a_number;
  double p_missing = not_a_number;
  double p_levels = not_a_number;

  /// These three are set once all columns are done. `p_value` combines the three tests.
  double p_value = not_a_number;
  double p_adjusted = not_a_number;
  bool drifted = false;

  /// The larger of `mmd2` and the MMD^2 of being missing, under the equality kernel.
  [[nodiscard]] double size() const;

  auto fields() {
    return MMDKIT_NAMED(name, status, type, a, b, mmd2, bandwidth, parting_value, levels, new_levels,
                        vanished_levels, p_distribution, p_missing, p_levels);
  }
};

struct DriftResult {
  std::array<std::string, 2> names;
  Index m = 0;
  Index n = 0;
  /// The columns that were compared or have moved on: the drifted ones first, and then by size.
  std::vector<ColumnDrift> columns;
  std::vector<ColumnDrift> changed_type;
  std::vector<std::string> identifiers;
  std::vector<std::string> only_a;
  std::vector<std::string> only_b;

  Index permutations = 0;
  /// The test of all columns together, whose `reject` goes by `joint_p_adjusted`.
  std::optional<JointTest> joint;
  double joint_p_adjusted = not_a_number;
  /// The least of all adjusted p-values.
  double p_value = not_a_number;
  bool reject = false;

  [[nodiscard]] Index drifted() const { return std::ranges::count(columns, true, &ColumnDrift::drifted); }
  [[nodiscard]] bool layout_changed() const {
    return !only_a.empty() || !only_b.empty() || !changed_type.empty();
  }
  [[nodiscard]] bool changed() const { return reject || layout_changed(); }
};

/// Collective. Compares the columns of one name, each by itself and all together.
DriftResult find_drift(const Context& context, const ColumnTable& a, const ColumnTable& b,
                       const DriftOptions& options);
MemoryPlan drift_memory(const Context& context, const ColumnTable& a, const ColumnTable& b,
                        const DriftOptions& options);

}  // namespace mmdkit::drift

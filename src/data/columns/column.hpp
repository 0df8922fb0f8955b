#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "base/matrix.hpp"
#include "data/columns/cell_column.hpp"
#include "mmdkit/match.hpp"

namespace mmdkit {

/// Sums and differences of numbers up to this size stay finite.
inline constexpr double largest_column_number = 1e300;

/// A level or a word is named in a result only if so many rows of one table hold it, lest it give one away.
inline constexpr Index several_rows = 3;

/// A column as `match` and `drift` compare it, once read_column has settled its type.
struct Column {
  std::string name;
  AttributeType type = AttributeType::number;
  /// The user chose the type.
  bool type_given = false;

  /// Numbers, or dates in days since 1970, with NaN for a missing cell. Their table owns them. Where
  /// *strays* are kept, which are cells that are neither missing nor of the column's type, they are infinite.
  std::span<double> numbers;
  /// The currency of amounts, by its usual sign, or the per cent sign.
  std::string unit;

  /// Categories and text have their distinct values in lower case, and each row's position among them, or -1.
  std::vector<std::string> levels;
  std::vector<std::int32_t> codes;
  /// The first levels, up to `most_spellings`, as the input first spells them.
  std::vector<std::string> spellings;

  static constexpr std::size_t most_spellings = 10'000;

  [[nodiscard]] const std::string& spelling(Index level) const {
    return level < std::ssize(spellings) ? spellings[level] : levels[level];
  }
  void add_level(std::string level, std::string_view spelt) {
    levels.push_back(std::move(level));
    if (spellings.size() < most_spellings) spellings.emplace_back(spelt);
  }
  [[nodiscard]] bool has_value(Index row) const {
    return is_numeric() ? std::isfinite(numbers[row]) : codes[row] >= 0;
  }
  /// How many rows hold each level.
  [[nodiscard]] std::vector<Index> level_counts() const;
  [[nodiscard]] bool is_numeric() const {
    return type == AttributeType::number || type == AttributeType::date;
  }
};

/// A table stored column by column, whole on every rank.
struct ColumnTable {
  /// The input as messages name it.
  std::string name;
  Index rows = 0;
  std::vector<Column> columns;
  /// Each row of these matrices is the `numbers` of a column.
  std::vector<Matrix> storage;
  /// The cells of the column of ids, if it is named; and of every column as the input has it, if asked for.
  std::optional<CellColumn> ids;
  std::vector<CellColumn> cells;

  /// An upper bound on the memory that the table's numbers and codes take.
  [[nodiscard]] Index bytes() const { return rows * std::ssize(columns) * Index{sizeof(double)}; }
};

/// A copy of the listed rows, without the levels that they lack.
ColumnTable take_rows(const ColumnTable& table, std::span<const Index> rows);

}  // namespace mmdkit

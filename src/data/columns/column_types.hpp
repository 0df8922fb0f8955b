#pragma once

#include <optional>

#include "base/names.hpp"
#include "data/columns/cell_column.hpp"
#include "data/columns/column.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {

/// What --type can say of a column.
enum class DeclaredType { number, date, date_dmy, date_mdy, category, text };
inline constexpr Names<DeclaredType, 6> declared_type_names{
    {"number", "date", "date-dmy", "date-mdy", "category", "text"}};

/// One --type.
struct TypeSetting {
  std::string column;
  DeclaredType type;
};

/// Throws a usage error unless it is COL=TYPE.
TypeSetting read_type_setting(const std::string& setting);

/// Whether every cell is true or false, in any letter case. Declared a number, such a column reads 1 and 0.
bool holds_truth_values(const CellColumn& cells);

/// A column of an input, and what is needed to read it.
struct ColumnCells {
  /// The input, for messages.
  const std::string& file;
  const CellColumn& cells;
  const CellFormat& format;
  /// True for a caller's column, which keeps its type unless another is declared. Only dates and amounts are
  /// found in its text, since pandas and R leave those unread.
  bool keeps_type = false;
  /// Whether a few cells that spoil a column of numbers or dates are kept as strays, and not refused.
  bool keeps_strays = false;
};

/// Fills in a column that has its name and room for its `numbers`. Returns a warning, or nothing.
///
/// Unless a type is declared, cells that are all numbers, amounts such as $1.50 among them, or all dates make
/// those types. Other cells are categories if most of them recur, and otherwise text. Throws for strays
/// that are not to be kept, and where day and month cannot be told apart.
std::string read_column(const ColumnCells& source, std::optional<DeclaredType> declared, Column& column);

/// Turns a column whose numbers all are like 20210304 into dates.
void recognise_compact_dates(Column& column);

}  // namespace mmdkit

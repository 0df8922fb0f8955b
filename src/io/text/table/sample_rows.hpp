#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.hpp"
#include "io/text/lines/fields.hpp"
#include "io/text/table/table_head.hpp"

namespace mmdkit {

enum class CellKind : std::uint8_t { missing, number, word };

/// One of the first rows of a table, from which its layout is told.
struct SampleRow {
  /// The row's position among the lines at hand.
  Index position = 0;
  Index line = 0;
  bool comment = false;
  std::vector<Field> cells;
  std::vector<CellKind> kinds;
  Index filled = 0;
  /// The number of cells up to the last that is filled.
  Index extent = 0;

  [[nodiscard]] Index size() const { return std::ssize(cells); }
  [[nodiscard]] std::string_view cell(Index j) const { return j < size() ? cells[j].raw : ""; }
  [[nodiscard]] CellKind kind(Index j) const { return j < size() ? kinds[j] : CellKind::missing; }
  [[nodiscard]] Index count(CellKind wanted) const { return std::ranges::count(kinds, wanted); }
  [[nodiscard]] bool has(CellKind wanted) const { return count(wanted) > 0; }
};

using SampleRows = std::span<const SampleRow>;

SampleRow sample_row(std::string_view text, char separator, const CellFormat& format);

/// A column is numeric if a third of its filled cells are. So a mistyped number is an error, and does not
/// turn its column into text.
std::vector<ColumnKind> column_kinds(SampleRows body, Index width);

/// The columns in which `row` has a word and `body` has numbers. A word that starts with a digit does not
/// count in a row of numbers, since it is more likely a mistyped one.
Index words_over_numbers(const SampleRow& row, SampleRows body);

/// True if `row` has an empty corner, or is one cell short of `width`, over a column of row names.
bool leaves_room_for_row_names(const SampleRow& row, SampleRows body, Index width);

/// True if the numbers in `row` seem to name the columns: 0, 1, 2, ... as pandas counts them, or distinct
/// whole numbers, such as years or gene ids, beside a word and over decimals.
bool numbers_the_columns(const SampleRow& row, SampleRows body);

/// True if the numbers of `row` alone are in quotes, as R writes names.
bool quotes_its_numbers(const SampleRow& row, SampleRows body);

/// True if the numbers of `row` are distinct and mostly among `features`, unlike those below.
bool lists_features(const SampleRow& row, SampleRows body, std::span<const std::string> features);

/// True if a cell of `row` comes again in its column, as a level does and a name does not.
bool recurs_below(const SampleRow& row, SampleRows body);

/// True if `row` holds the types or units of the columns, and nothing that could be a sample's id or level.
bool gives_types_or_units(const SampleRow& row, SampleRows body);

/// True if some of the columns leave no doubt of the decimal mark, and only columns of whole numbers have
/// the other mark, between thousands. Among decimals it is more likely a slip.
bool groups_whole_numbers(SampleRows body, std::span<const Index> columns, char decimal_mark);

/// The first cells of one column of numbers. They may show that a table is not what it is read as.
using FirstCells = std::vector<std::string_view>;

/// Fewer cells could show a pattern by chance.
inline constexpr Index telling_cells = 8;

/// True for cells like 562 and 2.878, where every point has three digits after it and no zero before it.
bool may_have_thousands_points(const FirstCells& cells);

/// Warnings, each with its remedy, for a table whose columns of numbers start with these cells.
std::vector<std::string> doubts_about_numbers(std::span<const FirstCells> columns, char separator);
std::vector<std::string> doubts_about_missing_header(std::span<const FirstCells> columns);

}  // namespace mmdkit

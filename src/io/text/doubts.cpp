#include "io/text/doubts.hpp"

#include <fmt/core.h>

#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

/// Fewer cells could show any of these patterns by chance.
constexpr Index telling_cells = 8;

/// Like 562 and 2.878, where every point has three digits after it and no zero before it.
bool may_have_thousands_points(const ColumnCells& cells) {
  const auto grouped = [](std::string_view cell) { return CellFormat{',', true}.number(cell).has_value(); };
  return std::ranges::all_of(cells, grouped) && std::ranges::any_of(cells, is_integer) &&
         !std::ranges::all_of(cells, is_integer);
}

/// Like the halves of 0,05: whole numbers are not written with a leading zero.
bool may_be_one_split_number(const ColumnCells& whole, const ColumnCells& fraction) {
  const auto padded = [](std::string_view cell) { return cell.size() > 1 && cell.front() == '0'; };
  return std::ranges::all_of(whole, is_integer) && std::ranges::all_of(fraction, is_integer) &&
         (std::ranges::any_of(fraction, padded) || std::ranges::count(whole, "-0") > 0);
}

}  // namespace

bool counts_rows(const ColumnCells& cells) {
  if (std::ssize(cells) < telling_cells) return false;
  Index expected = cells.front() == "0" ? 0 : 1;
  return std::ranges::all_of(cells,
                             [&](std::string_view cell) { return cell == std::to_string(expected++); });
}

std::vector<std::string> doubts_about_numbers(std::span<const ColumnCells> columns, char separator) {
  std::vector<std::string> doubts;
  if (separator == ';' && std::ranges::any_of(columns, may_have_thousands_points)) {
    doubts.emplace_back(
        "its points are read as decimal points; if they mark thousands, give --decimal comma");
  }
  if (separator == ',' && columns.size() == 2 && may_be_one_split_number(columns[0], columns[1])) {
    doubts.emplace_back(
        "read as two columns of whole numbers; if it is one with decimal commas, give --separator semicolon");
  }
  return doubts;
}

std::vector<std::string> doubts_about_missing_header(std::span<const ColumnCells> columns) {
  const auto stands_out = [](const ColumnCells& cells) {
    return std::ssize(cells) >= telling_cells && is_integer(cells.front()) &&
           4 * std::ranges::count_if(cells, is_integer) <= std::ssize(cells);
  };
  if (columns.size() < 2 || !std::ranges::all_of(columns, stands_out)) return {};
  return {
      fmt::format("its first line is read as data, but holds whole numbers like {} where the others have "
                  "decimals; if it is a header, give --header yes",
                  columns[0].front())};
}

}  // namespace mmdkit

#include "io/text/sample_rows.hpp"

#include <set>

#include "io/text/dialect.hpp"

namespace mmdkit {
namespace {

CellKind cell_kind(std::string_view cell, const CellFormat& format) {
  if (is_integer(cell)) return CellKind::number;
  if (format.is_missing(cell)) return CellKind::missing;
  return looks_like_number(cell) ? CellKind::number : CellKind::word;
}

bool counts_from_zero(const SampleRow& row, Index first) {
  for (Index j = first; j < row.extent; ++j) {
    if (row.cell(j) != std::to_string(j - first)) return false;
  }
  return row.extent > first;
}

/// The share of the numbers that are written without decimals.
double share_of_integers(SampleRows rows) {
  Index integers = 0;
  Index numbers = 0;
  for (const SampleRow& row : rows) {
    integers += std::ranges::count_if(row.cells, is_integer, &Field::raw);
    numbers += row.count(CellKind::number);
  }
  return numbers == 0 ? 1.0 : static_cast<double>(integers) / static_cast<double>(numbers);
}

}  // namespace

SampleRow sample_row(std::string_view text, char separator, const CellFormat& format) {
  SampleRow row{.cells = split_fields(text, separator)};
  row.comment = text.starts_with('#') && !format.is_missing(row.cell(0));
  for (const Field& cell : row.cells) {
    row.kinds.push_back(cell_kind(cell.raw, format));
    if (cell.raw.empty()) continue;
    ++row.filled;
    row.extent = std::ssize(row.kinds);
  }
  return row;
}

std::vector<ColumnKind> column_kinds(SampleRows body, Index width) {
  std::vector<Index> balance(width);
  for (const SampleRow& row : body) {
    for (Index j = 0; j < std::min(width, row.size()) && !row.comment; ++j) {
      if (row.kinds[j] != CellKind::missing) balance[j] += row.kinds[j] == CellKind::number ? 2 : -1;
    }
  }
  std::vector<ColumnKind> kinds;
  kinds.reserve(width);
  for (const Index score : balance) kinds.push_back(score >= 0 ? ColumnKind::numbers : ColumnKind::text);
  return kinds;
}

Index words_over_numbers(const SampleRow& row, SampleRows body) {
  const std::vector<ColumnKind> kinds = column_kinds(body, row.size());
  const bool among_numbers = 2 * row.count(CellKind::number) >= row.size();
  Index count = 0;
  for (Index j = 0; j < row.size(); ++j) {
    if (row.kinds[j] != CellKind::word || kinds[j] != ColumnKind::numbers) continue;
    const bool mistyped = among_numbers && is_integer(row.cell(j).substr(0, 1));
    const auto has_number = [&](const SampleRow& other) { return other.kind(j) == CellKind::number; };
    if (!mistyped && std::ranges::any_of(body, has_number)) ++count;
  }
  return count;
}

bool leaves_room_for_row_names(const SampleRow& row, SampleRows body, Index width) {
  if (body.empty()) return false;
  const auto has_name = [](const SampleRow& other) {
    return other.kind(0) == CellKind::word || other.cells[0].quoted;
  };
  const auto has_index = [](const SampleRow& other) { return is_integer(other.cell(0)); };
  const bool named = std::ranges::all_of(body, has_name);
  if (row.size() + 1 == width) return named && row.kind(0) == CellKind::number;
  return row.cell(0).empty() && (named || (counts_from_zero(row, 1) && std::ranges::all_of(body, has_index)));
}

bool numbers_the_columns(const SampleRow& row, SampleRows body) {
  if (row.extent < 2 || body.size() < 2) return false;
  // A short run could be data, unless it alone lacks decimals.
  if (counts_from_zero(row, 0)) return row.extent >= 8 || share_of_integers(body) == 0.0;
  std::set<std::string_view> integers;
  for (const Field& cell : row.cells) {
    if (is_integer(cell.raw)) integers.insert(cell.raw);
  }
  return row.has(CellKind::word) && integers.size() >= 3 &&
         std::ssize(integers) == row.count(CellKind::number) && share_of_integers(body) < 0.2;
}

}  // namespace mmdkit

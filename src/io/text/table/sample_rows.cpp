#include "io/text/table/sample_rows.hpp"

#include <fmt/core.h>

#include <array>

#include "data/cohort/naming.hpp"
#include "data/sources/cell_format.hpp"
#include "io/text/table/dialect.hpp"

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

/// The fraction of the numbers that are written without decimals.
double fraction_of_integers(SampleRows rows) {
  Index integers = 0;
  Index numbers = 0;
  for (const SampleRow& row : rows) {
    integers += std::ranges::count_if(row.cells, is_integer, &Field::raw);
    numbers += row.count(CellKind::number);
  }
  return numbers == 0 ? 1.0 : static_cast<double>(integers) / static_cast<double>(numbers);
}

/// True for a cell such as "numeric", "units", "[mg]" or QIIME's "#q2:types".
bool is_type_word(std::string_view cell) {
  constexpr auto words = std::to_array<std::string_view>(
      {"type",        "types",      "unit",    "units", "string",   "str",     "text",    "character",
       "categorical", "category",   "factor",  "group", "discrete", "boolean", "date",    "number",
       "numeric",     "continuous", "integer", "int",   "int64",    "float",   "float64", "double",
       "object",      "chr",        "dbl",     "id",    "name",     "q2:types"});
  const bool bracketed = cell.size() > 1 &&
                         std::string_view("[(<").find(cell.front()) != std::string_view::npos &&
                         std::string_view("])>").find(cell.back()) != std::string_view::npos;
  // (0.82) is a negative amount.
  return (bracketed && !looks_like_number(cell.substr(1, cell.size() - 2))) ||
         std::ranges::count(words, name_key(cell)) > 0;
}

/// True for cells such as "<0.1" or "n.d.", which stand for a measurement.
bool is_non_detect(std::string_view cell) {
  constexpr auto words =
      std::to_array<std::string_view>({"nd", "bdl", "lod", "loq", "missing", "unknown", "failed", "error"});
  return cell.starts_with('<') || cell.starts_with('>') || std::ranges::count(words, name_key(cell)) > 0;
}

/// True for columns like wavelengths over absorbances: the first cells rise or fall throughout, each far from
/// those below it.
bool starts_with_a_scale(std::span<const FirstCells> columns) {
  std::vector<double> scale;
  for (const FirstCells& cells : columns) {
    std::vector<double> values;
    values.reserve(cells.size());
    for (const std::string_view cell : cells) values.push_back(CellFormat().number(cell).value_or(0.0));
    if (values.size() < 6) return false;
    const auto [low, high] = std::ranges::minmax(std::span(values).subspan(1));
    if (values.front() >= low - 3 * (high - low) && values.front() <= high + 3 * (high - low)) return false;
    scale.push_back(values.front());
  }
  return scale.size() > 2 && (std::ranges::is_sorted(scale) || std::ranges::is_sorted(scale, std::greater()));
}

/// True for cells like the halves of 0,05: whole numbers are not written with a leading zero.
bool may_be_one_split_number(const FirstCells& whole, const FirstCells& fraction) {
  const auto padded = [](std::string_view cell) { return cell.size() > 1 && cell.front() == '0'; };
  return std::ranges::all_of(whole, is_integer) && std::ranges::all_of(fraction, is_integer) &&
         (std::ranges::any_of(fraction, padded) || std::ranges::count(whole, "-0") > 0);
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
  if (!row.cell(0).empty()) return false;
  if (named || !std::ranges::all_of(body, has_index)) return named;
  // An index of pandas, under names that count from 0 too, or else are distinct as it is.
  NameSet index;
  NameSet names;
  for (const SampleRow& other : body) index.insert(other.cell(0));
  for (const Field& cell : row.cells) names.insert(cell.raw);
  const bool is_index = index.size() == std::ssize(body) && (index.contains("0") || index.contains("1"));
  return counts_from_zero(row, 1) || (is_index && names.size() == row.size());
}

bool quotes_its_numbers(const SampleRow& row, SampleRows body) {
  const auto count_numbers = [](const SampleRow& other, Index first, bool quoted) {
    Index count = 0;
    for (Index j = first; j < other.size(); ++j) {
      // A comma needs its quotes.
      const bool free = other.cell(j).find(',') == std::string_view::npos;
      if (other.kinds[j] == CellKind::number && free && other.cells[j].quoted == quoted) ++count;
    }
    return count;
  };
  return count_numbers(row, 0, true) == row.count(CellKind::number) &&
         std::ranges::any_of(body,
                             [&](const SampleRow& other) { return count_numbers(other, 0, false) > 0; }) &&
         std::ranges::none_of(body,
                              [&](const SampleRow& other) { return count_numbers(other, 1, true) > 0; });
}

bool lists_features(const SampleRow& row, SampleRows body, std::span<const std::string> features) {
  const NameSet known(features);
  const auto lists_them = [&](const SampleRow& other) {
    NameSet found;
    for (Index j = 0; j < other.size(); ++j) {
      if (other.kinds[j] == CellKind::number && known.contains(other.cell(j))) found.insert(other.cell(j));
    }
    return found.size() > 1 && 2 * found.size() > other.count(CellKind::number);
  };
  // Small counts fall among the names 0, 1, 2, ... by chance, but then in other rows too.
  const auto has_one = [&](const SampleRow& other) {
    return std::ranges::any_of(other.cells, [&](const Field& cell) { return known.contains(cell.raw); });
  };
  return lists_them(row) && std::ranges::none_of(body, lists_them) &&
         (row.size() >= telling_cells || 2 * std::ranges::count_if(body, has_one) < std::ssize(body));
}

bool recurs_below(const SampleRow& row, SampleRows body) {
  return std::ranges::any_of(body, [&](const SampleRow& other) {
    for (Index j = 0; j < row.size(); ++j) {
      if (!row.cell(j).empty() && row.cell(j) == other.cell(j)) return true;
    }
    return false;
  });
}

bool gives_types_or_units(const SampleRow& row, SampleRows body) {
  if (body.empty() || row.size() < 2 || row.has(CellKind::number)) return false;
  if (row.cell(0) == "#q2:types") return true;
  const std::vector<ColumnKind> kinds = column_kinds(body, row.size());
  Index types = 0;
  Index units = 0;
  for (Index j = 0; j < row.size(); ++j) {
    if (row.kinds[j] != CellKind::word || row.cell(j) == "-") continue;
    if (is_type_word(row.cell(j))) {
      ++types;
    } else if (kinds[j] != ColumnKind::numbers || is_non_detect(row.cell(j))) {
      return false;
    } else if (!is_integer(row.cell(j).substr(0, 1))) {
      ++units;
    }
  }
  // Among columns of text alone, "date" and "text" could be levels.
  if (words_over_numbers(row, body) == 0) return types == row.size() && !recurs_below(row, body);
  // A lone word where no id is lacking is a mistyped number.
  return types + units >= (kinds.front() == ColumnKind::text ? 1 : 2);
}

bool groups_whole_numbers(SampleRows body, std::span<const Index> columns, char decimal_mark) {
  const char other_mark = decimal_mark == '.' ? ',' : '.';
  bool settled = false;
  bool found = false;
  for (const Index j : columns) {
    bool decimals = false;
    bool groups = false;
    for (const SampleRow& row : body) {
      if (row.kind(j) != CellKind::number) continue;
      const std::string_view cell = row.cell(j);
      if (cell.find(decimal_mark) != std::string_view::npos) {
        decimals = true;
        settled = settled || !CellFormat{other_mark, true}.number(cell);
      }
      groups = groups || cell.find(other_mark) != std::string_view::npos;
    }
    if (groups && decimals) return false;
    found = found || groups;
  }
  return settled && found;
}

bool numbers_the_columns(const SampleRow& row, SampleRows body) {
  if (row.extent < 2 || body.size() < 2) return false;
  // A short run could be data, unless it alone lacks decimals.
  if (counts_from_zero(row, 0)) return row.extent >= 8 || fraction_of_integers(body) == 0.0;
  NameSet integers;
  for (const Field& cell : row.cells) {
    if (is_integer(cell.raw)) integers.insert(cell.raw);
  }
  return row.has(CellKind::word) && integers.size() >= 3 && integers.size() == row.count(CellKind::number) &&
         fraction_of_integers(body) < 0.2;
}

bool may_have_thousands_points(const FirstCells& cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) {
    return CellFormat{',', true}.number(cell).has_value();
  });
}

std::vector<std::string> doubts_about_numbers(std::span<const FirstCells> columns, char separator) {
  std::vector<std::string> doubts;
  if (separator == ',' && columns.size() == 2 && may_be_one_split_number(columns[0], columns[1])) {
    doubts.emplace_back(
        "read as two columns of whole numbers; if it is one with decimal commas, give --separator semicolon");
  }
  return doubts;
}

std::vector<std::string> doubts_about_missing_header(std::span<const FirstCells> columns) {
  const auto stands_out = [](const FirstCells& cells) {
    return std::ssize(cells) >= telling_cells && is_integer(cells.front()) &&
           4 * std::ranges::count_if(cells, is_integer) <= std::ssize(cells);
  };
  if (columns.size() < 2 || !std::ranges::all_of(columns, stands_out)) {
    if (!starts_with_a_scale(columns)) return {};
    return {
        "its first line is read as data, but its numbers are in order and far from all the others; if it is "
        "a header, give --header yes"};
  }
  return {
      fmt::format("its first line is read as data, but holds whole numbers like {} where the others have "
                  "decimals; if it is a header, give --header yes",
                  columns[0].front())};
}

}  // namespace mmdkit

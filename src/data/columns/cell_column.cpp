#include "data/columns/cell_column.hpp"

#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/matrix.hpp"
#include "data/columns/dates.hpp"
#include "data/columns/name_set.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {

CellColumn::CellColumn(std::string header, std::span<const std::string> texts) : name(std::move(header)) {
  for (const std::string& text : texts) push_back(text);
}

CellColumn CellColumn::from_parts(Index count, const std::function<CellColumn(Range)>& read) {
  if (count <= few_rows) return read({0, count});
  CellColumn coded;
  const auto numbers = std::make_shared<std::vector<double>>();
  NameSet distinct;
  for (Index first = 0; first < count; first += rows_per_read(count)) {
    const CellColumn part = read({first, std::min(first + rows_per_read(count), count)});
    if (first == 0) {
      coded = part.take({});
      if (part.is_numeric()) coded.numbers_ = numbers;
    }
    if (part.type != coded.type || 4 * coded.entries() > count) {
      distinct = NameSet();
      return read({0, count});
    }
    for (Index row = 0; row < part.size(); ++row) {
      const Index next = coded.entries();
      // A number is looked up by its bytes.
      const double number = part.is_numeric() ? part.number(row) : 0.0;
      const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
      const Index entry =
          distinct.add(part.is_numeric() ? std::string_view(bytes.data(), bytes.size()) : part[row]);
      if (entry == next) part.is_numeric() ? numbers->push_back(number) : coded.push_back(part[row]);
      coded.codes_.push_back(entry);
    }
  }
  return coded;
}

double CellColumn::number(Index row) const {
  const Index entry = entry_of(row);
  return entry < 0 ? not_a_number : (*numbers_)[entry];
}

std::string CellColumn::spelling(Index row) const {
  if (!is_numeric()) return std::string((*this)[row]);
  return type == CellType::dates ? date_cell(number(row)) : number_cell(number(row));
}

std::vector<std::string> CellColumn::spellings() const {
  std::vector<std::string> cells(size());
  for (Index row = 0; row < size(); ++row) cells[row] = spelling(row);
  return cells;
}

CellColumn CellColumn::take(const PackedIndices& rows) const {
  CellColumn part(name);
  part.type = type;
  part.marks_missing = marks_missing;
  part.kept_levels = kept_levels;
  if (is_numeric()) part.numbers_ = rows.empty() ? std::make_shared<std::vector<double>>() : numbers_;
  // Texts that are no more than the entries are put in the order of the rows, in which they will be read.
  if (rows.empty() ||
      (!is_numeric() && codes_.empty() && type == CellType::text && std::ssize(rows) <= entries())) {
    for (const Index row : rows) part.push_back(text_of(row));
    return part;
  }
  part.text_ = text_;
  part.ends_ = ends_;
  part.codes_ = rows.mapped([&](Index row) { return row < 0 ? row : entry_of(row); });
  return part;
}

/// Growing fourfold spares most of the copying, and room that is never touched takes no memory.
void CellColumn::grow(std::size_t more_bytes) {
  const std::size_t needed = text_.size() + more_bytes;
  if (needed > UINT32_MAX)
    throw input_error("column {} holds more text than the limit of 4 GB; use fewer rows", quoted_cell(name));
  if (needed > text_.capacity()) text_.reserve(std::min<std::size_t>(4 * needed, UINT32_MAX));
  if (ends_.size() == ends_.capacity()) ends_.reserve(4 * ends_.size() + 1);
}

Index length_of(const DataColumn& column) {
  if (const auto* numbers = std::get_if<DataColumn::Numbers>(&column.values)) return std::ssize(*numbers);
  if (const auto* lent = std::get_if<DataColumn::Borrowed>(&column.values)) return lent->rows;
  if (const auto* texts = std::get_if<DataColumn::Texts>(&column.values)) return std::ssize(*texts);
  if (const auto* dates = std::get_if<DataColumn::Dates>(&column.values)) return std::ssize(dates->days);
  return std::ssize(std::get<DataColumn::Categories>(column.values).codes);
}

CellColumn cells_of(const DataColumn& column) {
  const auto unowned = [](const DataColumn::Numbers& numbers) {
    return CellColumn::Numbers(CellColumn::Numbers(), &numbers);
  };
  if (const auto* numbers = std::get_if<DataColumn::Numbers>(&column.values))
    return {column.name, unowned(*numbers)};
  if (const auto* lent = std::get_if<DataColumn::Borrowed>(&column.values))
    return {column.name, std::make_shared<std::vector<double>>(copy_as<double>(*lent))};
  if (const auto* dates = std::get_if<DataColumn::Dates>(&column.values))
    return {column.name, unowned(dates->days), CellType::dates};
  if (const auto* texts = std::get_if<DataColumn::Texts>(&column.values))
    return CellColumn(column.name, *texts);
  const auto& categories = std::get<DataColumn::Categories>(column.values);
  CellColumn levels(column.name, categories.levels);
  levels.type = CellType::categories;
  return levels.take(
      PackedIndices::of(std::ssize(categories.codes), [&](Index i) { return categories.codes[i]; }));
}

}  // namespace mmdkit

#include "data/columns/column.hpp"

namespace mmdkit {

std::vector<Index> Column::level_counts() const {
  std::vector<Index> counts(levels.size());
  for (const std::int32_t code : codes) {
    if (code >= 0) ++counts[code];
  }
  return counts;
}

ColumnTable take_rows(const ColumnTable& table, std::span<const Index> rows) {
  ColumnTable part{table.name, std::ssize(rows)};
  Matrix& numbers =
      part.storage.emplace_back(std::ranges::count_if(table.columns, &Column::is_numeric), part.rows);
  if (table.ids) part.ids = table.ids->take(std::vector(rows.begin(), rows.end()));
  for (const CellColumn& cells : table.cells)
    part.cells.push_back(cells.take(std::vector(rows.begin(), rows.end())));
  Index stored = 0;
  for (const Column& whole : table.columns) {
    Column& column = part.columns.emplace_back(Column{whole.name, whole.type, whole.type_given});
    if (whole.is_numeric()) {
      column.numbers = numbers.row(stored++);
      column.unit = whole.unit;
      std::ranges::transform(rows, column.numbers.begin(), [&](Index row) { return whole.numbers[row]; });
      continue;
    }
    std::vector<std::int32_t> new_code(whole.levels.size(), -1);
    for (const Index row : rows) {
      const std::int32_t code = whole.codes[row];
      if (code >= 0 && new_code[code] < 0) {
        new_code[code] = static_cast<std::int32_t>(column.levels.size());
        column.add_level(whole.levels[code], whole.spelling(code));
      }
      column.codes.push_back(code < 0 ? code : new_code[code]);
    }
  }
  return part;
}

}  // namespace mmdkit

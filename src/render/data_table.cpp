#include "render/data_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "render/numbers.hpp"

namespace mmdkit {

std::string TableColumn::text(Index row) const {
  const Value cell = value(row);
  if (cell.as<bool>()) return label;
  if (is_text() || std::holds_alternative<std::string>(cell.content())) return cell.as<std::string>();
  if (cell.is_null()) return "-";
  if (kind == Kind::count) return with_commas(cell.as<Index>());
  if (kind == Kind::decimal) return fmt::format("{:.3f}", cell.number());
  return kind == Kind::share || kind == Kind::fraction ? share_text(cell.number())
                                                       : number_text(cell.number());
}

DataTable DataTable::select(std::vector<Index> rows) const {
  DataTable part = *this;
  part.rows_ = std::ssize(rows);
  const auto order = std::make_shared<const std::vector<Index>>(std::move(rows));
  for (TableColumn& column : part.columns_)
    column.value = [order, value = column.value](Index i) { return value((*order)[i]); };
  return part;
}

std::vector<const TableColumn*> DataTable::shown_in(NotIn output) const {
  std::vector<const TableColumn*> shown;
  for (const TableColumn& column : columns_) {
    if (column.kind != Kind::hidden && column.not_in != output) shown.push_back(&column);
  }
  std::ranges::stable_sort(shown, {}, &TableColumn::kind);
  return shown;
}

LongTable DataTable::stored_in(NotIn output) const {
  std::vector<TableColumn> stored = columns_;
  std::erase_if(stored,
                [&](const TableColumn& column) { return column.key.empty() || column.not_in == output; });
  LongTable table{name_, {}, rows_, [stored](Index i) {
                    Value::List cells;
                    cells.reserve(stored.size());
                    for (const TableColumn& column : stored) cells.push_back(column.value(i));
                    return cells;
                  }};
  for (const TableColumn& column : stored) table.header.push_back(column.key);
  return table;
}

LongTable matrix_table(std::string name, std::string corner, std::vector<std::string> row_names,
                       std::vector<std::string> column_names, std::function<double(Index)> entry) {
  const Index width = std::ssize(column_names);
  column_names.insert(column_names.begin(), std::move(corner));
  LongTable table{std::move(name), std::move(column_names), std::ssize(row_names)};
  table.row = [names = std::move(row_names), entry = std::move(entry), width](Index i) {
    Value::List cells(1, names[i]);
    for (Index j = 0; j < width; ++j) cells.emplace_back(entry(i * width + j));
    return cells;
  };
  return table;
}

}  // namespace mmdkit

#include "render/data_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "render/numbers.hpp"

namespace mmdkit {

Value::List LongList::completed() const {
  Value::List items;
  items.reserve(size);
  // A copy has no spare room.
  for (Index i = 0; i < size; ++i) items.push_back(static_cast<const Value&>(item(i)));
  return items;
}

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

DataTable DataTable::stored_in(NotIn output) const {
  DataTable stored = *this;
  std::erase_if(stored.columns_,
                [&](const TableColumn& column) { return column.key.empty() || column.not_in == output; });
  return stored;
}

LongList DataTable::records() const {
  return {rows_, [columns = columns_](Index i) {
            Record record;
            for (const TableColumn& column : columns) record.set(column.key, column.value(i));
            return Value(std::move(record));
          }};
}

Table DataTable::completed() const {
  Table table{name_};
  for (const TableColumn& column : columns_) {
    table.header.push_back(column.key);
    if (rows_ > 0) table.columns.push_back(LongList{rows_, column.value}.completed());
  }
  return table;
}

DataTable as_data_table(const Table& table) {
  DataTable cells(table.name, table.rows());
  for (std::size_t j = 0; j < table.header.size(); ++j)
    cells.add(table.header[j], [&table, j](Index i) { return table.columns[j][i]; });
  return cells;
}

DataTable matrix_table(std::string name, std::string corner, std::vector<std::string> row_names,
                       const std::vector<std::string>& column_names, std::function<double(Index)> entry) {
  // The function may own the matrix, so the columns have one copy of it between them.
  const auto entries = std::make_shared<const std::function<double(Index)>>(std::move(entry));
  DataTable table(std::move(name), std::ssize(row_names));
  table.add(std::move(corner), [names = std::move(row_names)](Index i) { return names[i]; });
  for (Index j = 0, width = std::ssize(column_names); j < width; ++j)
    table.add(column_names[j], [entries, width, j](Index i) { return (*entries)(i * width + j); });
  return table;
}

}  // namespace mmdkit

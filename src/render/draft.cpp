#include "render/draft.hpp"

#include <utility>

#include "render/text_formats.hpp"

namespace mmdkit {

LongList LongTable::records() const {
  return {rows, [header = header, row = row](Index i) {
            Value::List cells = row(i);
            Record record;
            for (std::size_t j = 0; j < header.size(); ++j) record.set(header[j], std::move(cells[j]));
            return Value(std::move(record));
          }};
}

LongTable rows_of(const Table& table) {
  return {table.name, table.header, table.rows(), [&table](Index i) {
            Value::List cells;
            for (const Value::List& column : table.columns) cells.push_back(column[i]);
            return cells;
          }};
}

void Draft::set_list(std::string key, LongList list) {
  fields.set(key, {});
  long_lists.emplace_back(std::move(key), std::move(list));
}

void Draft::complete() {
  if (!stored_fields.empty()) fields = read_json(std::exchange(stored_fields, "")).as<Record>();
  for (const auto& [key, list] : std::exchange(long_lists, {})) {
    Value::List items;
    items.reserve(list.size);
    // A copy has no spare room.
    for (Index i = 0; i < list.size; ++i) items.push_back(static_cast<const Value&>(list.item(i)));
    fields.set(key, std::move(items));
  }
  for (const LongTable& lazy : std::exchange(long_tables, {})) {
    Table& table = tables.emplace_back(Table{lazy.name, lazy.header});
    if (lazy.rows > 0) table.columns.resize(lazy.header.size());
    for (Value::List& column : table.columns) column.reserve(lazy.rows);
    for (Index i = 0; i < lazy.rows; ++i) table.add_row(lazy.row(i));
  }
}

}  // namespace mmdkit

#include "report/report.hpp"

namespace mmdkit {

Value Table::records() const {
  Value::List list;
  list.reserve(rows.size());
  for (const Value::List& row : rows) {
    Record record;
    for (std::size_t i = 0; i < header.size(); ++i) record.set(header[i], row[i]);
    list.emplace_back(std::move(record));
  }
  return list;
}

}  // namespace mmdkit

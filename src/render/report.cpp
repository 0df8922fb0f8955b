#include "mmdkit/report.hpp"

#include <cassert>

#include "render/text_formats.hpp"

namespace mmdkit {

void Table::add_row(Value::List cells) {
  assert(cells.size() == header.size());
  columns.resize(header.size());
  for (std::size_t j = 0; j < columns.size(); ++j) columns[j].push_back(std::move(cells[j]));
}

Value Table::records() const { return as_data_table(*this).records().completed(); }

std::string Report::json() const { return to_json(fields); }

}  // namespace mmdkit

#include "io/text/cell_table.hpp"

#include <utility>

#include "io/text/fields.hpp"
#include "io/text/formats.hpp"
#include "io/text/matrix_market.hpp"

namespace mmdkit {
namespace {

void append_row(const std::string& file, const Line& line, char separator, std::vector<CellColumn>& columns) {
  const auto is_plain = [](unsigned char byte) { return byte < 0x80 && byte != '"'; };
  Fields fields(line.text, separator);
  for (CellColumn& column : columns) {
    if (fields.done()) throw ragged_line_error(file, line, separator, std::ssize(columns));
    const Field cell = fields.next();
    if (std::ranges::all_of(cell.raw, is_plain)) {
      column.push_back(cell.raw);
    } else {
      column.push_back(cell.text());
    }
  }
  if (!fields.done() && !is_blank(fields.rest(), separator)) {
    throw ragged_line_error(file, line, separator, std::ssize(columns));
  }
}

bool is_margin(const CellColumn& column) {
  if (!column.name.empty()) return false;
  for (Index row = 0; row < column.size(); ++row) {
    if (!column[row].empty()) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> CellColumn::strings() const {
  std::vector<std::string> cells;
  cells.reserve(size());
  for (Index row = 0; row < size(); ++row) cells.emplace_back((*this)[row]);
  return cells;
}

void CellColumn::push_back(std::string_view cell) {
  text_ += cell;
  if (!std::in_range<std::uint32_t>(text_.size())) {
    throw input_error("column {} holds more text than the limit of 4 GB; use fewer rows", quoted_cell(name));
  }
  ends_.push_back(static_cast<std::uint32_t>(text_.size()));
}

CellTable read_cell_table(LineReader& reader, const ReadOptions& options, Log& log) {
  TableHead head = read_table_head(reader, options, log);
  skip_second_header(reader, head, head.notes);
  CellTable table{.columns = std::vector<CellColumn>(head.names.begin(), head.names.end()),
                  .has_header = head.has_header,
                  .format = std::move(head.format),
                  .notes = std::move(head.notes)};
  for (auto lines = reader.peek(head.separator, 4096); !lines.empty();
       lines = reader.peek(head.separator, 4096)) {
    for (const Line& line : lines) {
      if (is_blank(line.text, head.separator) ||
          is_comment(line.text, head.separator, std::ssize(head.names)))
        continue;
      append_row(reader.name(), line, head.separator, table.columns);
    }
    reader.skip(std::ssize(lines));
  }
  std::erase_if(table.columns, is_margin);
  if (table.columns.empty() || table.rows() == 0) {
    throw input_error("{}: the table has no rows of data; check that the file is complete", reader.name());
  }
  return table;
}

std::optional<CellTable> read_cell_table(const std::string& file, const ReadOptions& options, Log& log) {
  LineReader reader(file, options.encoding);
  skip_to_content(reader, options.skip_lines);
  const std::string_view first_line = reader.peek(LineReader::ignore_quotes, 1).front().text;
  if (starts_geo(first_line) || starts_soft(first_line) || starts_gct(first_line) ||
      starts_matrix_market(first_line))
    return {};
  return read_cell_table(reader, options, log);
}

}  // namespace mmdkit

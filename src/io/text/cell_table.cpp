#include "io/text/cell_table.hpp"

#include <utility>

#include "base/matrix.hpp"
#include "io/text/fields.hpp"
#include "io/text/formats.hpp"
#include "io/text/matrix_market.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// Cuts a line into one cell for each column.
void split_row(const std::string& file, const Line& line, char separator, View<Field> cells, Index row) {
  Fields fields(line.text, separator);
  for (Index j = 0; j < cells.rows; ++j) {
    if (fields.done()) throw ragged_line_error(file, line, separator, cells.rows);
    // Most cells are short and hold no quote or space, and so need neither a search nor trimming.
    const std::string_view rest = fields.rest();
    std::size_t length = 0;
    while (length < rest.size() && rest[length] != separator && rest[length] > '"') ++length;
    cells(j, row) = fields.step_over(length) ? Field{rest.substr(0, length)} : fields.next();
  }
  if (!fields.done() && !is_blank(fields.rest(), separator))
    throw ragged_line_error(file, line, separator, cells.rows);
}

/// The threads share first the lines, and then the columns. `scratch` keeps its room between calls.
void append_rows(const std::string& file, std::span<const Line> lines, char separator, int threads,
                 std::vector<Field>& scratch, std::vector<CellColumn>& columns) {
  const Index height = std::ssize(lines);
  scratch.resize(height * columns.size());
  const View<Field> cells{scratch.data(), std::ssize(columns), height, height};
  parallel_for(threads, threads, [&](Index part, int) {
    for (const Index i : indices(even_share(height, threads, part)))
      split_row(file, lines[i], separator, cells, i);
  });
  parallel_for(threads, cells.rows, [&](Index j, int) { columns[j].append(cells.row(j)); });
}

/// Fourfold when it is full, which spares most of the copying. Room that is never touched takes no memory.
template <typename Container>
void grow(Container& container, std::size_t more) {
  if (container.size() + more > container.capacity()) container.reserve(4 * container.size() + more);
  container.resize(container.size() + more);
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
  check_size();
  ends_.push_back(static_cast<std::uint32_t>(text_.size()));
}

void CellColumn::append(std::span<const Field> cells) {
  const std::size_t text_before = text_.size();
  const std::size_t cells_before = ends_.size();
  std::size_t length = 0;
  for (const Field& cell : cells) length += cell.raw.size();
  grow(text_, length);
  check_size();
  grow(ends_, cells.size());
  char* const start = text_.data();
  char* out = start + text_before;
  std::uint32_t* end = ends_.data() + cells_before;
  bool needs_decoding = false;
  for (const Field& cell : cells) {
    for (const char byte : cell.raw) {
      *out++ = byte;
      needs_decoding |= static_cast<unsigned char>(byte) >= 0x80 || byte == '"';
    }
    *end++ = static_cast<std::uint32_t>(out - start);
  }
  if (!needs_decoding) return;
  text_.resize(text_before);
  ends_.resize(cells_before);
  for (const Field& cell : cells) push_back(cell.text());
}

void CellColumn::check_size() const {
  if (std::in_range<std::uint32_t>(text_.size())) return;
  throw input_error("column {} holds more text than the limit of 4 GB; use fewer rows", quoted_cell(name));
}

CellTable read_cell_table(LineReader& reader, const ReadOptions& options, Log& log, int threads) {
  TableHead head = read_table_head(reader, options, log);
  skip_second_header(reader, head, head.notes);
  CellTable table{.columns = std::vector<CellColumn>(head.names.begin(), head.names.end()),
                  .has_header = head.has_header,
                  .format = std::move(head.format),
                  .notes = std::move(head.notes)};
  // So many cells stay in the cache between splitting and appending.
  const Index batch = divide_up(50'000, std::ssize(table.columns) + 1);
  std::vector<Field> cells;
  for (auto lines = reader.peek(head.separator, batch); !lines.empty();
       lines = reader.peek(head.separator, batch)) {
    std::vector<Line> rows(lines.begin(), lines.end());
    std::erase_if(rows, [&](const Line& line) {
      return is_blank(line.text, head.separator) ||
             is_comment(line.text, head.separator, std::ssize(head.names));
    });
    append_rows(reader.name(), rows, head.separator, threads, cells, table.columns);
    reader.skip(std::ssize(lines));
  }
  std::erase_if(table.columns, is_margin);
  if (table.columns.empty() || table.rows() == 0) {
    throw input_error("{}: the table has no rows of data; check that the file is complete", reader.name());
  }
  return table;
}

std::optional<CellTable> read_cell_table(const std::string& file, const ReadOptions& options, Log& log,
                                         int threads) {
  LineReader reader(file, options.encoding);
  skip_to_content(reader, options.skip_lines);
  const std::string_view first_line = reader.peek(LineReader::ignore_quotes, 1).front().text;
  if (starts_geo(first_line) || starts_soft(first_line) || starts_gct(first_line) ||
      starts_matrix_market(first_line))
    return {};
  return read_cell_table(reader, options, log, threads);
}

}  // namespace mmdkit

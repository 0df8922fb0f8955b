#pragma once

#include "base/log.hpp"
#include "data/sources/cell_format.hpp"
#include "data/sources/read_options.hpp"
#include "io/text/lines/line_reader.hpp"

namespace mmdkit {

enum class ColumnKind : std::uint8_t {
  numbers,
  text,
  blank,   ///< No name and no cells, as in the margin of a spreadsheet.
  unread,  ///< Whatever its cells hold is passed over.
};

struct KnownLayout;

/// What the first lines of a delimited table show.
struct TableHead {
  char separator = ',';
  CellFormat format;
  bool has_header = false;
  /// True if the first row under the header seems to give the columns' types or units.
  bool has_second_header = false;
  /// Null unless the header is that of a known tool.
  const KnownLayout* layout = nullptr;
  /// Each column has a name. Without a header they are the positions, and under one they may be empty.
  std::vector<std::string> names;
  /// Each column's kind, as its cells alone show it.
  std::vector<ColumnKind> kinds;

  /// The first column that is not blank, and its cells in the first rows.
  Index leading_column = 0;
  std::vector<std::string> leading_cells;
  /// The columns that the second header calls categories.
  std::vector<Index> categories;
  /// True if the first rows are all that there are.
  bool saw_all_rows = false;
  /// What was found out, in the words of Dataset::notes.
  std::vector<std::string> notes;
};

/// Consumes titles, comments and the header, and leaves the reader at the first row of data.
TableHead read_table_head(LineReader& reader, const ReadOptions& options, Log& log);

/// Consumes and notes the head's second header, if it has one.
void skip_second_header(LineReader& reader, const TableHead& head, std::vector<std::string>& notes);

/// Passes over the lines that --skip names and the blank ones after them. Throws if nothing is left.
void skip_to_content(LineReader& reader, Index skip_lines);

/// Throws past the limit on columns.
void check_column_count(const std::string& file, Index line, Index columns);

}  // namespace mmdkit

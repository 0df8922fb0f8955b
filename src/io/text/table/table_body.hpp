#pragma once

#include "base/error.hpp"
#include "io/reader.hpp"
#include "io/text/table/table_head.hpp"

namespace mmdkit {

/// How to read the rows of a table, whichever format it came in.
struct BodyPlan {
  char separator = '\t';
  CellFormat format;
  /// Every column has a name and a kind.
  std::vector<std::string> names;
  std::vector<ColumnKind> kinds;
  bool has_header = true;
  bool samples_in_columns = false;
  /// Empty, or marks the columns that no sheet names. They will not be used, so a word in them is missing.
  std::vector<bool> unlisted;

  /// If set, rows describe the samples and are no features if they hold only words, or if the cell in this
  /// column is among `annotation_names`. Nor are a known layout's counters features.
  std::optional<Index> annotation_key;
  std::vector<std::string> annotation_names;
  /// The start of the line that must end the table and the file, if the format has one.
  std::string_view end_marker;
};

struct Body {
  /// The columns of kind `text`, in their order.
  std::vector<CellColumn> text;
  /// The annotation rows, with one value for each column of numbers.
  std::vector<CellColumn> annotations;
  /// The names of the rows that were passed over as a known layout's counters.
  std::vector<std::string> counters;
  std::vector<LineRun> lines;
  Index rows = 0;
};

/// The one parser of a delimited table's rows. It parses the remaining lines on all threads, hands their
/// numbers to `take` in order, and keeps the cells of the other columns. Blank lines and comments are passed
/// over. Throws for the first line that does not fit; if that is for a word among numbers, the message lists
/// the other columns that hold one.
Body read_body(const Context& context, LineReader& reader, const BodyPlan& plan, const BlockSink& take);

/// The refusal of a line with the wrong number of cells.
Error ragged_line_error(const std::string& file, const Line& line, char separator, Index width);

}  // namespace mmdkit

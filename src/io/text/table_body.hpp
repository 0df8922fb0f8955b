#pragma once

#include "base/error.hpp"
#include "io/reader.hpp"
#include "io/text/table_head.hpp"

namespace mmdkit {

using BlockSink = std::function<void(const TextBlock&)>;

/// How to read the rows of a table, whichever format it came in.
struct BodyPlan {
  char separator = '\t';
  CellFormat format;
  /// One of each for every column.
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
  /// The start of a line that ends the table, if the format has one.
  std::string_view end_marker;
};

struct Body {
  /// The columns of kind `text`, in their order.
  std::vector<TextColumn> text;
  /// The annotation rows, with one value for each column of numbers.
  std::vector<TextColumn> annotations;
  /// The names of the rows that were passed over as a known layout's counters.
  std::vector<std::string> counters;
  std::vector<LineRun> lines;
  Index rows = 0;
  Index last_line = 0;
  bool met_end_marker = false;
};

/// Parses the remaining lines on all threads, and hands their numbers to `take` in order. Blank lines and
/// comments are passed over. Throws for the first line that does not fit; if that is for a word among
/// numbers, the message lists the other columns that hold one.
Body read_body(const Context& context, LineReader& reader, const BodyPlan& plan, const BlockSink& take);

/// True for a line that starts with # and has too few or too many cells to be a row.
bool is_comment(std::string_view line, char separator, Index width);

/// For a line with the wrong number of cells.
Error ragged_line_error(const std::string& file, const Line& line, char separator, Index width);

}  // namespace mmdkit

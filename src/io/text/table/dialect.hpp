#pragma once

#include "data/sources/cell_format.hpp"
#include "data/sources/read_options.hpp"
#include "io/text/lines/fields.hpp"
#include "io/text/lines/line_reader.hpp"

// Tells how a table was saved from its first lines.

namespace mmdkit {

/// The separator that is asked for, or named by a first line "sep=;" (which is consumed), or that cuts the
/// most lines into one number of cells.
char detect_separator(LineReader& reader, Separator asked);

/// A separator's name for messages: "tabs", "commas", ...
std::string separator_text(char separator);

/// Whether a cell is a number with either decimal mark.
bool looks_like_number(std::string_view cell);

/// Settles the decimal mark by the cells of numeric columns that can be read in one way only.
class DecimalVote {
 public:
  void add(std::string_view cell, Index line);
  /// Throws if there are commas and all could as well stand between thousands.
  [[nodiscard]] CellFormat format(const std::string& file, char separator, const ReadOptions& options) const;

 private:
  Index for_point_ = 0;
  Index for_comma_ = 0;
  bool digit_groups_ = false;
  std::string doubtful_cell_;
  Index doubtful_line_ = 0;
};

/// Settles the decimal mark of a format with a fixed layout, whose numbers start at a given column of the
/// next lines.
CellFormat detect_cell_format(LineReader& reader, char separator, Index first_column,
                              const ReadOptions& options);

}  // namespace mmdkit

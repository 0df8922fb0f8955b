#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// The separator of a table with one column.
inline constexpr char no_separator = '\n';

/// One cell of a line, trimmed and without its outer quotes, but otherwise as the file has it.
struct Field {
  std::string_view raw;
  bool quoted = false;

  /// With escaped quotes resolved, as UTF-8.
  [[nodiscard]] std::string text() const;
};

/// Walks through the cells of a line. A run of spaces counts as one separator; other separators count singly.
class Fields {
 public:
  Fields(std::string_view line, char separator);

  [[nodiscard]] bool done() const { return done_; }
  Field next();

  /// For a caller that parses in place: the line from the next cell on.
  [[nodiscard]] std::string_view rest() const { return rest_; }
  /// Steps over the next cell, if it is `length` bytes long.
  bool step_over(std::size_t length) {
    if (length == rest_.size()) return done_ = true;
    if (rest_[length] != separator_) return false;
    rest_.remove_prefix(length + 1);
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return true;
  }

 private:
  std::string_view rest_;
  char separator_;
  bool done_ = false;
};

/// All cells of a line, though never more than one past the limit on columns.
std::vector<Field> split_fields(std::string_view line, char separator);
/// Their text, without the empty ones with which spreadsheets pad a line.
std::vector<std::string> filled_cells(std::string_view line, char separator);

/// True if no cell holds anything.
bool is_blank(std::string_view line, char separator);

/// How a cell that starts with a quote ends.
struct QuoteEnd {
  enum class Kind {
    closed,     ///< At `position`.
    malformed,  ///< Text follows the second quote, so both are ordinary characters.
    open,       ///< The text ran out.
  };
  Kind kind = Kind::open;
  std::size_t position = 0;
};
/// Quotes within are doubled (RFC 4180), or follow a backslash (R's write.table).
QuoteEnd find_closing_quote(std::string_view text, std::size_t opening, char separator);

}  // namespace mmdkit

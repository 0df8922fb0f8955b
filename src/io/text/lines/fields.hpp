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
  /// True if `raw` is known to equal text().
  bool plain = false;

  /// The cell with its escaped quotes resolved, in normal form.
  [[nodiscard]] std::string text() const;
};

/// Walks through the cells of a line. A run of spaces counts as one separator; other separators count singly.
class Fields {
 public:
  Fields(std::string_view line, char separator);

  [[nodiscard]] bool done() const { return done_; }
  Field next() {
    // Most cells are short and hold no quote or space, and so need neither a search nor trimming.
    const auto is_ordinary = [&](char byte) {
      return byte != separator_ && static_cast<signed char>(byte) > '"';
    };
    const std::string_view start(rest_.begin(), std::ranges::find_if_not(rest_, is_ordinary));
    return step_over(start.size()) ? Field{start, false, true} : next_of_any_kind();
  }

  /// The line from the next cell on, for a caller that parses in place.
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
  Field next_of_any_kind();

  std::string_view rest_;
  char separator_;
  bool done_ = false;
};

/// All cells of a line, though never more than one past the limit on columns.
std::vector<Field> split_fields(std::string_view line, char separator);
/// The texts of a line's cells, without the empty ones with which spreadsheets pad a line.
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

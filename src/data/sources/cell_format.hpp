#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace mmdkit {

/// How a table spells its numbers and its missing cells. Cells come trimmed and without their quotes.
struct CellFormat {
  char decimal_mark = '.';
  /// Whether the other mark may stand between thousands, as in 1,234.5. Spaces and apostrophes always may.
  bool digit_groups = false;
  /// Spellings of a missing cell, besides the usual ones.
  std::vector<std::string> missing_words;

  /// True for an empty cell, NA, N/A, NaN, null, ?, a spreadsheet's error, cBioPortal's [Not Available], or
  /// one of `missing_words`; in any letter case.
  [[nodiscard]] bool is_missing(std::string_view cell) const;
  /// The nearest double, if the whole cell is a number. It may be infinite or NaN.
  [[nodiscard]] std::optional<double> number(std::string_view cell) const;
  /// The missing words that are numbers, such as -999. They stand for every spelling of that number.
  [[nodiscard]] std::vector<double> missing_codes() const;

  auto fields() { return std::tie(decimal_mark, digit_groups, missing_words); }
};

/// True for digits alone, with or without a minus sign.
bool is_integer(std::string_view cell);

/// A cell for a message: in quotes, cut short, and without control characters.
std::string quoted_cell(std::string_view cell);

/// A number in its shortest exact form, so 1 and not 1.0. Empty for NaN.
std::string number_cell(double number);

}  // namespace mmdkit

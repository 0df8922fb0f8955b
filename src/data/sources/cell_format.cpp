#include "data/sources/cell_format.hpp"

#include <fast_float/fast_float.h>

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr std::string_view digits = "0123456789";

constexpr auto usual_missing_words = std::to_array<std::string_view>({"",
                                                                      "na",
                                                                      "n/a",
                                                                      "nan",
                                                                      "-nan",
                                                                      "null",
                                                                      "?",
                                                                      "<na>",
                                                                      "#n/a",
                                                                      "#na",
                                                                      "#div/0!",
                                                                      "#value!",
                                                                      "#ref!",
                                                                      "#name?",
                                                                      "#num!",
                                                                      "#null!",
                                                                      "#spill!",
                                                                      "#calc!",
                                                                      "#nv",
                                                                      "#wert!",
                                                                      "#zahl!",
                                                                      "#bezug!",
                                                                      "#valeur!",
                                                                      "#n/d",
                                                                      "[not available]",
                                                                      "[not applicable]",
                                                                      "[not evaluated]",
                                                                      "[unknown]",
                                                                      "[discrepancy]",
                                                                      "[pending]"});

std::optional<double> plain_number(std::string_view text, char decimal_mark) {
  double value = 0.0;
  const char* const end = text.data() + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const auto parsed = fast_float::from_chars_advanced(text.data(), end, value, options);
  // A number out of range has been rounded to zero or infinity.
  if (parsed.ec == std::errc::invalid_argument || parsed.ptr != end) return {};
  return value;
}

/// "1,234,567.8" as "1234567.8". Empty unless all groups after the first have three digits.
std::string without_groups(std::string_view text, std::string_view mark) {
  const std::size_t leading = text.find_first_not_of(digits);
  if (leading == 0 || leading > 3 || text.front() == '0' || !text.substr(leading).starts_with(mark))
    return {};
  std::string joined(text.substr(0, leading));
  for (text.remove_prefix(leading); text.starts_with(mark); text.remove_prefix(3)) {
    text.remove_prefix(mark.size());
    if (std::min(text.find_first_not_of(digits), text.size()) != 3) return {};
    joined += text.substr(0, 3);
  }
  return joined.append(text);
}

std::optional<double> unsigned_number(std::string_view text, const CellFormat& format) {
  if (text.empty() || text.front() == '-') return {};
  if (const auto value = plain_number(text, format.decimal_mark)) return value;
  const std::string_view other_mark = format.decimal_mark == '.' ? "," : ".";
  for (const std::string_view mark :
       {format.digit_groups ? other_mark : " ", {" "}, {"'"}, {"\u00a0"}, {"\u202f"}}) {
    const std::string joined = without_groups(text, mark);
    if (!joined.empty()) return plain_number(joined, format.decimal_mark);
  }
  return {};
}

}  // namespace

bool CellFormat::is_missing(std::string_view cell) const {
  if (cell.empty()) return true;
  const std::string lower = lower_case(cell);
  return std::ranges::count(usual_missing_words, lower) > 0 ||
         std::ranges::any_of(missing_words,
                             [&](const std::string& word) { return lower_case(word) == lower; });
}

std::optional<double> CellFormat::number(std::string_view cell) const {
  if (const auto value = plain_number(cell, decimal_mark)) return value;
  for (const std::string_view minus : {"-", "\u2212"}) {
    if (!cell.starts_with(minus)) continue;
    const std::optional<double> size = unsigned_number(cell.substr(minus.size()), *this);
    return size ? std::optional(-*size) : size;
  }
  return unsigned_number(cell.substr(cell.starts_with('+') ? 1 : 0), *this);
}

std::vector<double> CellFormat::missing_codes() const {
  std::vector<double> codes;
  for (const std::string& word : missing_words) {
    if (const auto code = number(word)) codes.push_back(*code);
  }
  return codes;
}

bool is_integer(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return !cell.empty() && cell.find_first_not_of(digits) == std::string_view::npos;
}

std::string quoted_cell(std::string_view cell) {
  std::size_t length = std::min<std::size_t>(cell.size(), 60);
  const auto continues_a_character = [&] { return length < cell.size() && (cell[length] & 0xc0) == 0x80; };
  while (continues_a_character()) ++length;
  std::string text(cell.substr(0, length));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, '?');
  return '"' + text + (length < cell.size() ? "...\"" : "\"");
}

std::string number_cell(double number) { return std::isnan(number) ? "" : fmt::format("{}", number); }

}  // namespace mmdkit

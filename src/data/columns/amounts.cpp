#include "data/columns/amounts.hpp"

#include <array>

#include "base/text.hpp"

namespace mmdkit {
namespace {

/// A longer mark comes before one that it ends with.
constexpr auto unit_marks = std::to_array<std::string_view>(
    {"%", "US$", "CA$", "AU$", "NZ$", "HK$", "R$",  "C$",  "A$",  "$",   "€",   "£",   "¥",   "₹",
     "₩", "₽", "zł",  "kr",  "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "SEK"});

bool take_front(std::string_view& text, std::string_view mark) {
  if (!text.starts_with(mark)) return false;
  text = trim(text.substr(mark.size()));
  return true;
}

bool take_back(std::string_view& text, std::string_view mark) {
  if (!text.ends_with(mark)) return false;
  text = trim(text.substr(0, text.size() - mark.size()));
  return true;
}

bool take_minus(std::string_view& text) {
  if (text.size() < 2) return false;
  if (text.starts_with('(') && take_back(text, ")")) return take_front(text, "(");
  return take_front(text, "-") || take_front(text, "\u2212") || take_back(text, "-");
}

}  // namespace

Amount split_amount(std::string_view cell) {
  Amount amount{cell};
  std::string_view& rest = amount.digits;
  // A lone dash beside a currency is how accountants write 0.
  const bool is_nil = cell.ends_with('-') && cell.find_first_of("0123456789") == std::string_view::npos;
  amount.negative = !is_nil && take_minus(rest);
  if (!amount.negative) take_front(rest, "+");
  for (const std::string_view mark : unit_marks) {
    if (!take_front(rest, mark) && !take_back(rest, mark)) continue;
    amount.unit = mark;
    if (rest == "-") rest = "0";
    amount.negative = amount.negative || take_minus(rest);
    break;
  }
  return amount;
}

std::string_view usual_sign(std::string_view unit) {
  constexpr std::array<std::array<std::string_view, 2>, 12> signs{{{"USD", "$"},
                                                                   {"US$", "$"},
                                                                   {"EUR", "€"},
                                                                   {"GBP", "£"},
                                                                   {"JPY", "¥"},
                                                                   {"CNY", "¥"},
                                                                   {"INR", "₹"},
                                                                   {"SEK", "kr"},
                                                                   {"CAD", "C$"},
                                                                   {"CA$", "C$"},
                                                                   {"AUD", "A$"},
                                                                   {"AU$", "A$"}}};
  for (const auto& [spelling, sign] : signs) {
    if (spelling == unit) return sign;
  }
  return unit;
}

}  // namespace mmdkit

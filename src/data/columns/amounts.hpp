#pragma once

#include <string_view>

namespace mmdkit {

/// A cell such as $1.50, 12,50 €, USD 40, 23.9%, (0.82) or 7.10-, taken apart.
struct Amount {
  /// What is left, which need not be a number.
  std::string_view digits;
  /// The currency or the per cent sign, if there is one.
  std::string_view unit;
  /// By a minus sign or by brackets.
  bool negative = false;
};

Amount split_amount(std::string_view cell);

/// One spelling of each unit: $ for USD and US$, and so on.
std::string_view usual_sign(std::string_view unit);

}  // namespace mmdkit

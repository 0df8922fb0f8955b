#include "render/numbers.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"

namespace mmdkit {

std::string number_text(std::optional<double> number) {
  if (!number || std::isnan(*number)) return "-";
  const bool thousands = std::abs(*number) >= 999.5 && std::abs(*number) < 1e12;
  return thousands ? with_commas(std::llround(*number)) : fmt::format("{:.3g}", *number);
}

std::string percent_text(double fraction) { return fmt::format("{:.3g}%", 100.0 * fraction); }

std::string share_text(std::optional<double> fraction) {
  if (!fraction || std::isnan(*fraction)) return "-";
  // A share is a ratio of rounded sums, so that one of 0 may come out just beside it.
  if (std::abs(*fraction) < 1e-13) return "0%";
  return fmt::format("{:.{}g}%", 100.0 * *fraction, std::abs(*fraction) < 0.1 ? 2 : 3);
}

}  // namespace mmdkit

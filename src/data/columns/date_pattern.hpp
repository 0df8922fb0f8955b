#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/columns/cell_column.hpp"

namespace mmdkit {

/// A way to write dates, such as "d/m/Y H:M". Y and y are the year, m and n the month with and without a
/// leading zero, d and j the day likewise, b, U and B the month as Mar, MAR and March, and H, M and S the
/// time.
class DatePattern {
 public:
  /// The usual pattern that writes most of the first cells as they stand, if it is most of them. `days` are
  /// their values.
  static std::optional<DatePattern> of(const CellColumn& cells, std::span<const double> days);

  [[nodiscard]] std::string operator()(double days) const;

 private:
  explicit DatePattern(std::string letters) : letters_(std::move(letters)) {}

  std::string letters_;
};

}  // namespace mmdkit

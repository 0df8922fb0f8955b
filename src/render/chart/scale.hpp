#pragma once

#include <limits>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace mmdkit::html {

enum class AxisKind {
  linear,
  counts,  ///< Linear, with ticks at whole numbers only.
  log,
  dates,  ///< Days since 1970.
  names,  ///< Name number i stands at the value i.
};

struct Axis {
  std::string title;
  AxisKind kind = AxisKind::linear;
  /// Values that the axis reaches whatever the data. It ends exactly there unless the data go further.
  std::vector<double> includes;
  std::vector<std::string> names;

  /// No axis can show NaN, and a logarithmic one only positive values.
  [[nodiscard]] bool can_show(double value) const;
};

/// The least and the greatest of some values.
struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  [[nodiscard]] double width() const { return high - low; }
  [[nodiscard]] bool contains(double value) const { return low <= value && value <= high; }
  /// Whether there is no width to speak of beside the size of the values.
  [[nodiscard]] bool is_point() const;
};

struct Tick {
  double value = 0.0;
  std::string text;
};

/// Maps an axis's values to pixels.
class Scale {
 public:
  /// The axis covers the data and a margin, as a fraction of their extent, at either end.
  Scale(const Axis& axis, Extent data, double margin = 0.04);
  /// Sets the pixels of the low and the high end.
  void place(double from, double to);

  /// Values beyond an end are put at that end.
  [[nodiscard]] double operator()(double value) const;
  [[nodiscard]] bool covers(double value) const { return range_.contains(straightened(value)); }
  /// The ticks are at most about `count` round values, or all the names.
  [[nodiscard]] std::vector<Tick> ticks(Index count) const;

 private:
  [[nodiscard]] double straightened(double value) const;

  const Axis& axis_;
  /// The range of the straightened values.
  Extent range_;
  double from_ = 0.0;
  double to_ = 1.0;
};

}  // namespace mmdkit::html

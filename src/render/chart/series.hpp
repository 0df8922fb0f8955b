#pragma once

#include <span>
#include <string>
#include <vector>

#include "render/chart/scale.hpp"
#include "render/chart/svg.hpp"

namespace mmdkit::html {

/// A colour of Okabe and Ito's palette for the colour-blind. Each comes with a marker and a dash pattern of
/// its own, which tell series apart in grey too.
enum class Ink : int { blue, red, green, purple, orange, sky, grey, black };

/// The ink of series number `position`. Those past the six named ones pair the same colours with the markers
/// in other ways, so that the first `most_inks` all differ.
Ink nth_ink(Index position);
inline constexpr Index most_inks = 24;

enum class Shape {
  dots,
  line,
  joined_dots,
  faint_line,  ///< The line is thin and dotted, for context.
  histogram,   ///< Each point is the left edge and height of a bin, and the last is the right edge.
  bars,        ///< Bars are horizontal, from 0 to x.
};

struct Point {
  double x = 0.0;
  double y = 0.0;
  /// An interval around x.
  double low = not_a_number;
  double high = not_a_number;
  /// A hollow point is drawn as an outline, as for "not significant".
  bool hollow = false;
  std::string tooltip;
  /// Whether the tooltip is also written beside the point, where there is room.
  bool is_labelled = false;
  /// An interval around y.
  double y_low = not_a_number;
  double y_high = not_a_number;
};

struct Series {
  /// The legend leaves out a series without a name.
  std::string name;
  Shape shape = Shape::dots;
  Ink ink = Ink::blue;
  std::vector<Point> points;
  /// A series that shares its ink with others keeps its name in the figure's table, but not in the legend.
  bool is_in_legend = true;
};

/// A series that has more points is thinned evenly, which bounds the size of a page.
inline constexpr Index most_points = 1000;

/// Points that an axis cannot show must have been removed.
Markup draw_series(const Series& series, const Scale& x, const Scale& y);
/// Dots whose coordinates are pixels.
Markup draw_markers(const std::vector<Point>& points, Ink ink);
/// A sample of the series' look, `swatch_width` wide, for a legend.
Markup draw_swatch(const Series& series, double left, double middle);
inline constexpr double swatch_width = 20.0;

/// Bins of equal width over a range, with the counts of the values in them times `unit`. Values beyond the
/// range count in its end bins, and NaN in none.
std::vector<Point> histogram(std::span<const double> values, Extent range, Index bins, double unit = 1.0);
/// A number of bins that suits so many values.
Index bins_for(Index values);
Extent extent_of(std::span<const double> values);
/// The order statistic nearest to a fraction of the values, of which there must be some.
double order_statistic(std::span<const double> values, double fraction);

}  // namespace mmdkit::html

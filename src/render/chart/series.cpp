#include "render/chart/series.hpp"

#include <array>
#include <cmath>

namespace mmdkit::html {
namespace {

struct Look {
  const char* colour;
  const char* dashes;
  /// The marker, as Path::polygon takes it, and a factor that gives all markers a like area.
  int corners;
  double degrees;
  double size;
};

constexpr std::array<Look, 8> looks{{{"#0072b2", "", 0, 0.0, 1.0},
                                     {"#d55e00", "6 3", 3, 0.0, 1.35},
                                     {"#009e73", "2 2", 4, 45.0, 1.2},
                                     {"#cc79a7", "9 3 2 3", 4, 0.0, 1.25},
                                     {"#e69f00", "12 4", 3, 180.0, 1.35},
                                     {"#56b4e9", "4 4", 5, 0.0, 1.15},
                                     {"#7d8590", "4 3", 4, 45.0, 1.1},
                                     {text_colour, "", 0, 0.0, 1.0}}};
constexpr double dot_radius = 4.0;
/// The thickness of a bar is in rows, so that two bars fit in one.
constexpr double bar_thickness = 0.38;

constexpr Index colours = static_cast<Index>(Ink::grey);

/// An ink past the named ones has a colour in turn, and in each further round another marker and dashes.
Look look_of(Ink ink) {
  const Index further = static_cast<Index>(ink) - std::ssize(looks);
  if (further < 0) return looks[static_cast<std::size_t>(ink)];
  Look look = looks[(further + further / colours + 1) % colours];
  look.colour = looks[further % colours].colour;
  return look;
}

/// Thins the points evenly, and keeps the first and the last.
std::vector<Point> thinned(const std::vector<Point>& points) {
  if (std::ssize(points) <= most_points) return points;
  std::vector<Point> kept(most_points);
  for (Index i = 0; i < most_points; ++i) kept[i] = points[i * (std::ssize(points) - 1) / (most_points - 1)];
  return kept;
}

/// The points are in pixels, here and below.
Markup dots(std::span<const Point> points, const Look& look) {
  const bool crowded = points.size() > 100;
  const double radius = (crowded ? 0.7 : 1.0) * dot_radius * look.size;
  Path intervals;
  Markup markers;
  for (const Point& point : points) {
    if (!std::isnan(point.low)) intervals.move(point.low, point.y).line(point.high, point.y);
    if (!std::isnan(point.y_low)) intervals.move(point.x, point.y_low).line(point.x, point.y_high);
    markers += element("path",
                       {{"d", Path().polygon(point.x, point.y, radius, look.corners, look.degrees).data()},
                        {"fill", point.hollow ? "#fff" : ""}},
                       tooltip(point.tooltip));
  }
  return intervals.stroked(look.colour, 1.5) + element("g",
                                                       {{"fill", look.colour},
                                                        {"fill-opacity", crowded ? 0.45 : 0.8},
                                                        {"stroke", look.colour},
                                                        {"stroke-width", crowded ? 0.6 : 1.1}},
                                                       markers);
}

Markup line(std::span<const Point> points, const Look& look, bool faint) {
  Path path;
  for (const Point& point : points) path.line(point.x, point.y);
  return faint ? path.stroked(look.colour, 1.1, "1.5 2.5") : path.stroked(look.colour, 1.8, look.dashes);
}

/// Dashed inks give paler areas, so that two that overlap differ in grey too.
Markup area(const Path& path, const Look& look, bool overlaps) {
  const bool pale = look.dashes[0] != '\0';
  const bool is_grey = look.colour == look_of(Ink::grey).colour;
  return element("path", {{"d", path.data()},
                          {"fill", look.colour},
                          {"fill-opacity", (overlaps ? 0.4 : 0.8) * (pale && !is_grey ? 0.4 : 1.0)},
                          {"stroke", look.colour},
                          {"stroke-width", 1.2},
                          {"stroke-dasharray", overlaps && pale && !is_grey ? "4 2" : ""}});
}

Path steps(std::span<const Point> points, double floor) {
  Path path;
  double height = floor;
  for (const Point& point : points) {
    path.line(point.x, height);
    height = &point == &points.back() ? floor : point.y;
    path.line(point.x, height);
  }
  return path;
}

Path bars(std::span<const Point> points, double left, double thickness) {
  Path path;
  for (const Point& point : points)
    path.box(left, point.y - thickness / 2.0, point.x, point.y + thickness / 2.0);
  return path;
}

}  // namespace

Ink nth_ink(Index position) {
  return static_cast<Ink>(position < colours ? position : position - colours + std::ssize(looks));
}

Markup draw_series(const Series& series, const Scale& x, const Scale& y) {
  std::vector<Point> points = thinned(series.points);
  if (points.empty()) return {};
  for (Point& point : points) {
    for (double* value : {&point.x, &point.low, &point.high})
      *value = std::isnan(*value) ? *value : x(*value);
    for (double* value : {&point.y, &point.y_low, &point.y_high})
      *value = std::isnan(*value) ? *value : y(*value);
  }
  const Look look = look_of(series.ink);
  if (series.shape == Shape::dots) return dots(points, look);
  if (series.shape == Shape::histogram) return area(steps(points, y(0.0)), look, true);
  if (series.shape == Shape::bars) {
    return area(bars(points, x(0.0), bar_thickness * std::abs(y(0.5) - y(-0.5)) - 1.0), look, false);
  }
  const Markup path = line(points, look, series.shape == Shape::faint_line);
  return series.shape == Shape::joined_dots ? path + dots(points, look) : path;
}

Markup draw_markers(const std::vector<Point>& points, Ink ink) { return dots(thinned(points), look_of(ink)); }

Markup draw_swatch(const Series& series, double left, double middle) {
  const Look look = look_of(series.ink);
  const double right = left + swatch_width;
  if (series.shape == Shape::histogram || series.shape == Shape::bars) {
    return area(Path().box(left + 2.0, middle - 5.0, right - 2.0, middle + 5.0), look,
                series.shape == Shape::histogram);
  }
  const std::vector<Point> ends{{left, middle}, {right, middle}};
  const std::vector<Point> centre{{(left + right) / 2.0, middle}};
  if (series.shape == Shape::dots) return dots(centre, look);
  const Markup path = line(ends, look, series.shape == Shape::faint_line);
  return series.shape == Shape::joined_dots ? path + dots(centre, look) : path;
}

std::vector<Point> histogram(std::span<const double> values, Extent range, Index bins, double unit) {
  if (range.is_point()) {
    const double half = range.low == 0.0 ? 0.5 : 0.1 * std::abs(range.low);
    range = {range.low - half, range.high + half};
    bins = 15;  // Odd, so that the one value lies in the middle of a bin.
  }
  const auto count = static_cast<double>(bins);
  std::vector<Point> points(bins + 1);
  for (Index i = 0; i <= bins; ++i)
    points[i].x = std::lerp(range.low, range.high, static_cast<double>(i) / count);
  for (const double value : values) {
    const double place = (value - range.low) / range.width() * count;
    if (!std::isnan(place)) points[static_cast<Index>(std::clamp(place, 0.0, count - 1.0))].y += unit;
  }
  return points;
}

Index bins_for(Index values) { return std::clamp<Index>(std::llround(3.5 * std::cbrt(values)), 8, 60); }

Extent extent_of(std::span<const double> values) {
  Extent extent;
  for (const double value : values) {
    if (std::isfinite(value)) extent.include(value);
  }
  return extent;
}

double order_statistic(std::span<const double> values, double fraction) {
  std::vector<double> sorted(values.begin(), values.end());
  const auto nth = sorted.begin() + std::llround(fraction * static_cast<double>(sorted.size() - 1));
  std::nth_element(sorted.begin(), nth, sorted.end());
  return *nth;
}

}  // namespace mmdkit::html

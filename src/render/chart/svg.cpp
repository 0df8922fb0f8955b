#include "render/chart/svg.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

namespace mmdkit::html {

Markup Chart::svg() const {
  return element("svg",
                 {{"xmlns", "http://www.w3.org/2000/svg"},
                  {"width", width},
                  {"height", height},
                  {"viewBox", fmt::format("0 0 {:.4g} {:.4g}", width, height)},
                  {"role", "img"},
                  {"aria-label", shortened(description, 100.0)},
                  {"font-family", "Helvetica, Arial, sans-serif"},
                  {"font-size", font_size},
                  {"fill", text_colour}},
                 content);
}

Chart side_by_side(const std::vector<Chart>& charts, std::string description) {
  Chart all{.description = std::move(description)};
  double left = 0.0;
  double top = 0.0;
  for (const Chart& chart : charts) {
    if (left + chart.width > full_width) {
      left = 0.0;
      top = all.height;
    }
    all.content +=
        element("g", {{"transform", fmt::format("translate({:g} {:g})", left, top)}}, chart.content);
    left += chart.width;
    all.width = std::max(all.width, left);
    all.height = std::max(all.height, top + chart.height);
    const std::string panel = shortened(chart.description, 100.0);
    for (std::int64_t i = 0; i < chart.coordinates.rows(); ++i) {
      all.coordinates.header = chart.coordinates.header;
      all.coordinates.header.insert(all.coordinates.header.begin(), "panel");
      Value::List row{panel};
      for (const Value::List& column : chart.coordinates.columns) row.push_back(column[i]);
      all.coordinates.add_row(std::move(row));
    }
  }
  return all;
}

Markup label(double x, double y, std::string_view text, const Lettering& lettering) {
  if (text.empty()) return {};
  // The margin keeps text whose room is its own width from being cut by rounding.
  const std::string shown = shortened(text, lettering.room / font_size + 0.01);
  const bool turned = lettering.degrees != 0.0;
  return element(
      "text",
      {{"x", x},
       {"y", y},
       {"dy", ".35em"},
       {"text-anchor", lettering.anchor},
       {"transform", turned ? fmt::format("rotate({} {:.4g} {:.4g})", lettering.degrees, x, y) : ""},
       {"fill", lettering.colour},
       {"font-weight", lettering.bold ? "bold" : ""}},
      shown + (shown == text ? Markup() : tooltip(text)));
}

Markup tooltip(std::string_view text) {
  return text.empty() ? Markup() : element("title", shortened(text, 64.0));
}

Path& Path::add(char command, double x, double y) {
  data_ += fmt::format("{}{} {}", command, std::round(10.0 * x) / 10.0, std::round(10.0 * y) / 10.0);
  return *this;
}

Path& Path::box(double left, double top, double right, double bottom) {
  data_ += fmt::format("M{0:.4g} {1:.4g}H{2:.4g}V{3:.4g}H{0:.4g}z", left, top, right, bottom);
  return *this;
}

Path& Path::polygon(double x, double y, double radius, int corners, double degrees) {
  if (corners == 0) {
    move(x - radius, y);
    data_ += fmt::format("a{0:g} {0:g} 0 1 0 {1:g} 0a{0:g} {0:g} 0 1 0-{1:g} 0", radius, 2.0 * radius);
  }
  for (int corner = 0; corner < corners; ++corner) {
    const double angle = (degrees + 360.0 * corner / corners) * std::numbers::pi / 180.0;
    add(corner == 0 ? 'M' : 'L', x + radius * std::sin(angle), y - radius * std::cos(angle));
  }
  data_ += 'z';
  return *this;
}

Markup Path::stroked(const char* colour, double width, const char* dashes) const {
  if (data_.empty()) return {};
  return element("path", {{"d", data_},
                          {"fill", "none"},
                          {"stroke", colour},
                          {"stroke-width", width},
                          {"stroke-linejoin", "round"},
                          {"stroke-dasharray", dashes}});
}

}  // namespace mmdkit::html

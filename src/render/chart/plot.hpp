#pragma once

#include "render/chart/series.hpp"

namespace mmdkit::html {

/// A line right across a plot, at one value of an axis.
struct Rule {
  std::string name;
  double at = 0.0;
  Ink ink = Ink::grey;
  /// If a rule does not stretch the axis and falls outside it, an arrow at the edge stands for the rule.
  bool stretches_axis = true;
};

/// Series on two axes: a histogram, a scatter plot, curves, or rows of dots or bars.
struct Plot {
  /// Names run down the y axis only.
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::vector<Rule> x_rules;
  std::vector<Rule> y_rules;

  double width = half_width;
  /// The height is that of the area between the axes. With names, it follows from their number.
  double height = 240.0;
  /// Lines of text above one of many small plots, which have one legend and so draw none.
  std::vector<std::string> heading;

  /// Gives the y axis one more name, and returns the y at which that name stands.
  double add_row(std::string name) {
    y.kind = AxisKind::names;
    y.names.push_back(std::move(name));
    return static_cast<double>(y.names.size() - 1);
  }
};

Chart draw(Plot plot);

/// The legend alone, for small multiples.
Chart draw_legend(const std::vector<Series>& series);

}  // namespace mmdkit::html

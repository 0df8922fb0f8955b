#pragma once

#include "render/chart/series.hpp"

namespace mmdkit::html {

/// A line right across a plot, at one value of an axis.
struct Rule {
  std::string name;
  double at = 0.0;
  Ink ink = Ink::grey;
  /// Otherwise the axis ignores it, and if it falls outside, an arrow at the edge stands for it.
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
  /// Of the area between the axes. With names, it follows from their number.
  double height = 240.0;
  /// Lines of text above one of many small plots, which share a legend and so draw none.
  std::vector<std::string> heading;
};

Chart draw(Plot plot);

/// The legend alone, for small multiples.
Chart draw_legend(const std::vector<Series>& series);

}  // namespace mmdkit::html

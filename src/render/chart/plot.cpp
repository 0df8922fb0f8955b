#include "render/chart/plot.hpp"

#include <cmath>
#include <numeric>

namespace mmdkit::html {
namespace {

constexpr double row_height = 19.0;
constexpr double right_margin = 14.0;
/// The fraction of a plot's width that names may take.
constexpr double names_fraction = 0.42;

/// A part that is drawn from the top of a chart down to `height`.
struct Strip {
  Markup markup;
  double height = 0.0;
};

/// The area between the axes.
struct Frame {
  double left;
  double top;
  double right;
  double bottom;
};

Strip legend(const std::vector<Series>& all, double width) {
  Strip strip;
  double left = width;
  for (const Series& series : all) {
    if (series.name.empty() || !series.is_in_legend) continue;
    const double room =
        std::min(text_width(series.name), std::min(width, half_width) - swatch_width - 2.0 * gap);
    if (left + swatch_width + gap + room > width) {
      left = 1.0;
      strip.height += line_height;
    }
    const double middle = strip.height - line_height / 2.0;
    strip.markup += draw_swatch(series, left, middle) +
                    label(left + swatch_width + gap, middle, series.name, {"start", room});
    left += swatch_width + room + 3.0 * gap;
  }
  return strip;
}

Strip top_strip(const Plot& plot) {
  if (plot.heading.empty()) {
    std::vector<Series> entries;
    for (const Series& series : plot.series)
      entries.push_back({series.name, series.shape, series.ink, {}, series.is_in_legend});
    for (const std::vector<Rule>* rules : {&plot.x_rules, &plot.y_rules}) {
      for (const Rule& rule : *rules) entries.push_back({rule.name, Shape::line, rule.ink});
    }
    return legend(entries, plot.width);
  }
  Strip strip{{}, gap};
  for (const std::string& line : plot.heading) {
    const bool first = &line == plot.heading.data();
    strip.markup += label(
        1.0, strip.height + line_height / 2.0, line,
        {"start", (first ? 0.9 : 1.0) * plot.width - right_margin, 0.0, first ? "" : axis_colour, first});
    strip.height += line_height;
  }
  return strip;
}

Extent extent(const Plot& plot, const Axis& axis, const std::vector<Rule>& rules,
              std::initializer_list<double Point::*> members) {
  Extent all;
  const auto include = [&](double value) {
    if (axis.can_show(value)) all.include(value);
  };
  for (const Series& series : plot.series) {
    for (const Point& point : series.points) {
      for (const auto member : members) include(point.*member);
    }
  }
  for (const Rule& rule : rules) {
    if (rule.stretches_axis) include(rule.at);
  }
  return all;
}

double widest(const std::vector<Tick>& ticks) {
  double width = 0.0;
  for (const Tick& tick : ticks) width = std::max(width, text_width(tick.text));
  return width;
}

/// Chooses as many ticks as have room for their labels side by side.
std::vector<Tick> fitting_ticks(const Scale& scale, double length) {
  for (Index count = std::max<Index>(5, std::llround(length / 50.0));; --count) {
    std::vector<Tick> ticks = scale.ticks(count);
    const auto collide = [&](const Tick& a, const Tick& b) {
      return scale(b.value) - scale(a.value) < widest({a, b}) + 1.5 * gap;
    };
    if (count == 1 || std::adjacent_find(ticks.begin(), ticks.end(), collide) == ticks.end()) return ticks;
  }
}

Markup x_axis(const Plot& plot, const Scale& scale, const Frame& frame) {
  Path grid;
  Path axis;
  axis.move(frame.left, frame.bottom).line(frame.right, frame.bottom);
  Markup labels;
  for (const Tick& tick : fitting_ticks(scale, frame.right - frame.left)) {
    const double x = scale(tick.value);
    const double half = text_width(tick.text) / 2.0;
    if (plot.y.kind == AxisKind::names) grid.move(x, frame.top).line(x, frame.bottom);
    axis.move(x, frame.bottom).line(x, frame.bottom + 4.0);
    labels += label(std::min(std::max(x, half), plot.width - half), frame.bottom + 13.0, tick.text,
                    {.colour = axis_colour});
  }
  labels += label((frame.left + frame.right) / 2.0, frame.bottom + 13.0 + line_height + 2.0, plot.x.title,
                  {.room = frame.right - frame.left + 2.0 * right_margin});
  return grid.stroked(grid_colour) + axis.stroked(axis_colour) + labels;
}

Markup y_axis(const Axis& axis, const Scale& scale, const std::vector<Tick>& ticks, double room,
              const Frame& frame) {
  Path grid;
  Markup labels;
  for (const Tick& tick : ticks) {
    const double y = scale(tick.value);
    grid.move(frame.left, y).line(frame.right, y);
    labels += label(frame.left - gap, y, tick.text,
                    {"end", room, 0.0, axis.kind == AxisKind::names ? "" : axis_colour});
  }
  labels += label(line_height / 2.0, (frame.top + frame.bottom) / 2.0, axis.title,
                  {.room = frame.bottom - frame.top + 2.0 * gap, .degrees = -90.0});
  return grid.stroked(grid_colour) + labels;
}

Markup rules(const Plot& plot, const Scale& x, const Scale& y, const Frame& frame) {
  constexpr double far = 1e299;
  Markup all;
  for (const Rule& rule : plot.y_rules) {
    all += draw_series({"", Shape::line, rule.ink, {{-far, rule.at}, {far, rule.at}}}, x, y);
  }
  for (const Rule& rule : plot.x_rules) {
    if (x.covers(rule.at)) {
      all += draw_series({"", Shape::line, rule.ink, {{rule.at, -far}, {rule.at, far}}}, x, y);
      continue;
    }
    const double tip = x(rule.at);
    const double back = tip > frame.left ? -1.0 : 1.0;
    const double middle = (frame.top + frame.bottom) / 2.0;
    Path arrow;
    arrow.move(tip + 36.0 * back, middle).line(tip, middle);
    arrow.move(tip + 8.0 * back, middle - 5.0).line(tip, middle).line(tip + 8.0 * back, middle + 5.0);
    all += arrow.stroked(text_colour, 1.8) +
           label(tip, middle - line_height, rule.name, {back < 0.0 ? "end" : "start"});
  }
  return all;
}

/// Each label takes the nearest place around its point at which it covers neither an earlier label nor a
/// labelled point. One that finds none is left out, and one that stands off gets a line.
Markup point_labels(const Plot& plot, const Scale& x, const Scale& y, const Frame& frame) {
  constexpr double clearance = 4.0;
  constexpr double longest = 150.0;
  constexpr double half_height = 7.5;
  std::vector<const Point*> labelled;
  std::vector<Frame> taken;
  for (const Series& series : plot.series) {
    for (const Point& point : series.points) {
      if (!point.is_labelled) continue;
      labelled.push_back(&point);
      taken.push_back(
          {x(point.x) - clearance, y(point.y) - clearance, x(point.x) + clearance, y(point.y) + clearance});
    }
  }
  std::ranges::stable_sort(labelled, std::greater(), &Point::y);
  const auto is_free = [&](const Frame& box) {
    return box.left >= frame.left && box.right <= frame.right + right_margin && box.top >= frame.top - gap &&
           box.bottom <= frame.bottom && std::ranges::none_of(taken, [&](const Frame& other) {
             return box.left < other.right && other.left < box.right && box.top < other.bottom &&
                    other.top < box.bottom;
           });
  };
  Markup labels;
  Path leads;
  for (const Point* point : labelled) {
    const double width = std::min(text_width(point->tooltip), longest);
    // Labels lean outwards, where a plot of evidence has the fewest points.
    const double outwards = x(point->x) > std::midpoint(frame.left, frame.right) ? 1.0 : -1.0;
    for (int trial = 0; trial < 28; ++trial) {
      const double side = trial % 2 == 0 ? outwards : -outwards;
      const int step = trial / 4;
      const double edge = x(point->x) + side * (7.0 + 5.0 * step);
      const double middle = y(point->y) + (trial / 2 % 2 == 0 ? -1.0 : 1.0) * half_height * step;
      const Frame box{std::min(edge, edge + side * width), middle - half_height,
                      std::max(edge, edge + side * width), middle + half_height};
      if (!is_free(box)) continue;
      taken.push_back(box);
      labels += label(edge, middle, point->tooltip, {side > 0.0 ? "start" : "end", longest});
      if (step > 0) leads.move(x(point->x), y(point->y)).line(edge - side, middle);
      break;
    }
  }
  return leads.stroked(axis_colour, 0.6) + labels;
}

/// A bin of a histogram is given by its middle and its two edges, and a rule by one coordinate.
Table coordinates(const Plot& plot) {
  Table table{"", {"series", "x", "y", "x_low", "x_high", "label", "hollow", "y_low", "y_high"}};
  const auto add = [&](const std::string& series, const Point& point) {
    const bool named = plot.y.kind == AxisKind::names && !std::isnan(point.y);
    table.add_row({series, point.x, named ? Value(plot.y.names.at(std::llround(point.y))) : Value(point.y),
                   point.low, point.high, point.tooltip, point.hollow, point.y_low, point.y_high});
  };
  for (const Series& series : plot.series) {
    const std::vector<Point>& points = series.points;
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (series.shape != Shape::histogram) {
        add(series.name, points[i]);
      } else if (i > 0) {
        add(series.name,
            {std::midpoint(points[i - 1].x, points[i].x), points[i - 1].y, points[i - 1].x, points[i].x});
      }
    }
  }
  for (const Rule& rule : plot.x_rules) add(rule.name, {rule.at, not_a_number});
  for (const Rule& rule : plot.y_rules) add(rule.name, {not_a_number, rule.at});
  return table;
}

}  // namespace

Chart draw(Plot plot) {
  for (Series& series : plot.series) {
    std::erase_if(series.points,
                  [&](const Point& point) { return !plot.x.can_show(point.x) || !plot.y.can_show(point.y); });
  }
  std::erase_if(plot.x_rules, [&](const Rule& rule) { return !plot.x.can_show(rule.at); });
  std::erase_if(plot.y_rules, [&](const Rule& rule) { return !plot.y.can_show(rule.at); });
  Scale x(plot.x, extent(plot, plot.x, plot.x_rules, {&Point::x, &Point::low, &Point::high}));
  Scale y(plot.y, extent(plot, plot.y, plot.y_rules, {&Point::y, &Point::y_low, &Point::y_high}));

  const bool has_names = plot.y.kind == AxisKind::names;
  const double height = has_names ? row_height * static_cast<double>(plot.y.names.size()) : plot.height;
  const std::vector<Tick> y_ticks = y.ticks(std::llround(height / 32.0));
  const double room = std::min(widest(y_ticks), names_fraction * plot.width);
  const Strip strip = top_strip(plot);
  const double top = strip.height + gap + 2.0;
  const Frame frame{(plot.y.title.empty() ? 2.0 : line_height + gap) + room + gap, top,
                    plot.width - right_margin, top + height};
  x.place(frame.left, frame.right);
  y.place(has_names ? frame.top : frame.bottom, has_names ? frame.bottom : frame.top);

  Markup content = strip.markup + y_axis(plot.y, y, y_ticks, room, frame) + x_axis(plot, x, frame);
  for (const Series& series : plot.series) content += draw_series(series, x, y);
  content += rules(plot, x, y, frame) + point_labels(plot, x, y, frame);
  const std::string description = !plot.heading.empty()  ? plot.heading.front()
                                  : plot.y.title.empty() ? plot.x.title
                                                         : plot.y.title + " against " + plot.x.title;
  return {plot.width, frame.bottom + 26.0 + (plot.x.title.empty() ? 0.0 : line_height + 2.0), description,
          content, coordinates(plot)};
}

Chart draw_legend(const std::vector<Series>& series) {
  const Strip strip = legend(series, full_width);
  return {full_width, strip.height, "Legend", strip.markup};
}

}  // namespace mmdkit::html

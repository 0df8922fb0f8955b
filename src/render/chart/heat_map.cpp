#include "render/chart/heat_map.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>

namespace mmdkit::html {
namespace {

constexpr double longest_side = 672.0;
constexpr double name_room = 150.0;
constexpr double tree_height = 64.0;
/// An entry this wide has room for its number.
constexpr double lettered_side = 48.0;
constexpr Index shades = 32;

/// The shades run from pale yellow through green to dark blue.
std::string shade_colour(Index shade) {
  constexpr std::array<std::array<double, 3>, 5> stops{
      {{255, 251, 214}, {168, 219, 183}, {62, 175, 195}, {34, 94, 168}, {12, 32, 92}}};
  const double place = (static_cast<double>(shade) + 0.5) / shades * (stops.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const auto channel = [&](std::size_t c) {
    return std::lround(std::lerp(stops[below][c], stops[below + 1][c], place - std::floor(place)));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0), channel(1), channel(2));
}

class Painter {
 public:
  explicit Painter(const HeatMap& map)
      : map_(map),
        rows_(std::min(std::ssize(map.row_names), most_heat_entries)),
        columns_(std::min(std::ssize(map.column_names), most_heat_entries)),
        side_(std::floor(std::min(64.0, longest_side / static_cast<double>(std::max(rows_, columns_))))),
        named_(std::max(rows_, columns_) <= most_named_entries),
        upright_(side_ - gap >= names_width(map.column_names)),
        left_(std::max(title_room(map.row_title) + names_width(map.row_names), strip_names_width(map)) + gap),
        top_(line_height + gap + (map.tree ? tree_height + gap : 0.0) + strips_height()),
        blocks_(gather_blocks()),
        scale_(map.values, value_extent(), 0.0) {}

  [[nodiscard]] Chart chart() const {
    const double names_height = upright_ ? line_height : names_width(map_.column_names);
    const double foot = bottom() + gap + names_height;
    const Markup titles = label(line_height / 2.0, (top_ + bottom()) / 2.0, map_.row_title,
                                {.room = bottom() - top_, .degrees = -90.0, .bold = true}) +
                          label((left_ + right()) / 2.0, foot + gap + line_height / 2.0, map_.column_title,
                                {.room = right() - left_, .bold = true});
    return {std::max(right() + 130.0, left_ + 24.0 + text_width(map_.mark_name)),
            std::max(foot + title_room(map_.column_title), top_ + bar_height()) + 2.0 * gap,
            "Heat map of " + map_.values.title,
            entries() + marks() + names() + titles + tree() + strips() + colour_bar(), coordinates()};
  }

 private:
  static double title_room(const std::string& title) { return title.empty() ? 2.0 : line_height + gap; }
  static double strip_names_width(const HeatMap& map) {
    double width = 0.0;
    for (const HeatStrip& strip : map.strips) width = std::max(width, text_width(strip.name));
    return std::ceil(std::min(width, name_room));
  }
  [[nodiscard]] double strips_height() const { return line_height * static_cast<double>(map_.strips.size()); }
  [[nodiscard]] double x(Index column) const { return left_ + side_ * static_cast<double>(column); }
  [[nodiscard]] double y(Index row) const { return top_ + side_ * static_cast<double>(row); }
  [[nodiscard]] double right() const { return x(columns_); }
  [[nodiscard]] double bottom() const { return y(rows_); }
  [[nodiscard]] double bar_height() const { return std::clamp(bottom() - top_, 128.0, 256.0); }

  [[nodiscard]] double names_width(const std::vector<std::string>& names) const {
    double width = 0.0;
    for (std::size_t i = 0; named_ && i < names.size(); ++i) width = std::max(width, text_width(names[i]));
    return std::ceil(std::min(width, name_room));
  }

  [[nodiscard]] HeatEntry block(Range rows, Range columns) const {
    HeatEntry whole;
    double count = 0.0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = columns.begin; j < columns.end; ++j) {
        const HeatEntry entry = map_.entry(i, j);
        if (!std::isfinite(entry.value)) continue;
        whole.marked = whole.marked || entry.marked;
        whole.value = ++count == 1.0 || map_.seeks_low ? std::fmin(whole.value, entry.value)
                                                       : std::lerp(whole.value, entry.value, 1.0 / count);
      }
    }
    return whole;
  }

  [[nodiscard]] std::vector<HeatEntry> gather_blocks() const {
    std::vector<HeatEntry> blocks(rows_ * columns_);
    for (Index k = 0; k < std::ssize(blocks); ++k) {
      blocks[k] = block(even_part(std::ssize(map_.row_names), rows_, k / columns_),
                        even_part(std::ssize(map_.column_names), columns_, k % columns_));
    }
    return blocks;
  }

  [[nodiscard]] Table coordinates() const {
    // Every entry repeats two names, so very long ones are shortened.
    const auto block_names = [](const std::vector<std::string>& names, Index blocks) {
      std::vector<std::string> all;
      for (Index block = 0; block < blocks; ++block) {
        const Range run = even_part(std::ssize(names), blocks, block);
        all.push_back(
            shortened(names[run.begin] + (run.size() > 1 ? " to " + names[run.end - 1] : ""), 100.0));
      }
      return all;
    };
    const std::vector<std::string> rows = block_names(map_.row_names, rows_);
    const std::vector<std::string> columns = block_names(map_.column_names, columns_);
    Table table{"", {"row", "column", "value", "marked"}};
    for (Index k = 0; k < std::ssize(blocks_); ++k) {
      table.add_row({rows[k / columns_], columns[k % columns_], blocks_[k].value, blocks_[k].marked});
    }
    for (const HeatStrip& strip : map_.strips) {
      for (std::size_t j = 0; j < strip.texts.size(); ++j)
        table.add_row({strip.name, map_.column_names[j], strip.texts[j], Value()});
    }
    return table;
  }

  [[nodiscard]] Extent value_extent() const {
    Extent extent;
    for (const HeatEntry& entry : blocks_) {
      if (map_.values.can_show(entry.value)) extent.include(entry.value);
    }
    // Neither a value near zero nor the noise below it may use up the shades.
    extent.low = std::max(extent.low, map_.values.kind == AxisKind::log ? 1e-4 * extent.high : 0.0);
    extent.high = std::max(extent.high, 0.0);
    return extent;
  }

  [[nodiscard]] Index shade_of(double value) const {
    const double darkness = map_.seeks_low ? 1.0 - scale_(value) : scale_(value);
    return std::min(shades - 1, static_cast<Index>(darkness * shades));
  }

  /// One path for each shade, which is far smaller than an element for each entry.
  [[nodiscard]] Markup entries() const {
    std::array<Path, shades> paths;
    const double seam = named_ ? 1.0 : 0.0;
    for (Index k = 0; k < std::ssize(blocks_); ++k) {
      if (std::isnan(blocks_[k].value)) continue;
      const Index i = k / columns_;
      const Index j = k % columns_;
      paths[shade_of(blocks_[k].value)].box(x(j), y(i), x(j + 1) - seam, y(i + 1) - seam);
    }
    Markup all;
    for (Index shade = 0; shade < shades; ++shade) {
      if (!paths[shade].data().empty())
        all += element("path", {{"d", paths[shade].data()}, {"fill", shade_colour(shade)}});
    }
    return element("g", {{"shape-rendering", "crispEdges"}}, all) +
           Path().box(left_ - 1.0, top_ - 1.0, right(), bottom()).stroked(grid_colour);
  }

  /// The marks, and the numbers where they fit. A mark is a white dot with a dark rim, seen on any shade.
  [[nodiscard]] Markup marks() const {
    const bool lettered = side_ >= lettered_side;
    Markup numbers;
    Path dots;
    for (Index k = 0; k < std::ssize(blocks_); ++k) {
      const HeatEntry& entry = blocks_[k];
      const double centre = x(k % columns_) + (side_ - 1.0) / 2.0;
      const double middle = y(k / columns_) + (side_ - 1.0) / 2.0;
      if (entry.marked)
        dots.polygon(centre, middle + (lettered ? 14.0 : 0.0), named_ ? 3.5 : 2.0, named_ ? 0 : 4);
      if (!lettered || std::isnan(entry.value)) continue;
      numbers += label(centre, middle, fmt::format("{:.2g}", entry.value),
                       {.colour = shade_of(entry.value) > shades * 0.55 ? "#fff" : ""});
    }
    if (dots.data().empty()) return numbers;
    dots.polygon(left_ + 4.0, line_height / 2.0, 3.5, 0);
    return numbers +
           element("path", {{"d", dots.data()},
                            {"fill", "#fff"},
                            {"stroke", text_colour},
                            {"stroke-width", named_ ? 1.0 : 0.5}}) +
           label(left_ + 14.0, line_height / 2.0, map_.mark_name, {"start"});
  }

  [[nodiscard]] Markup names() const {
    Markup all;
    if (!named_) return all;
    for (Index i = 0; i < rows_; ++i)
      all += label(left_ - gap, y(i) + side_ / 2.0, map_.row_names[i], {"end", name_room});
    const Lettering lettering = upright_ ? Lettering() : Lettering{"end", name_room, -90.0};
    const double start = bottom() + gap + (upright_ ? line_height / 2.0 : 0.0);
    for (Index j = 0; j < columns_; ++j)
      all += label(x(j) + side_ / 2.0, start, map_.column_names[j], lettering);
    return all;
  }

  [[nodiscard]] Markup tree() const {
    if (!map_.tree) return {};
    const auto& [merges, order] = *map_.tree;
    double tallest = std::numeric_limits<double>::min();
    for (const Dendrogram::Merge& merge : merges) tallest = std::max(tallest, merge.height);
    const double foot = top_ - strips_height() - gap / 2.0;
    std::vector<std::array<double, 2>> nodes(order.size());
    for (Index place = 0; place < std::ssize(order); ++place) {
      nodes[order[place]] = {
          std::lerp(left_, right(), (static_cast<double>(place) + 0.5) / static_cast<double>(order.size())),
          foot};
    }
    Path path;
    for (const Dendrogram::Merge& merge : merges) {
      const auto [left_x, left_y] = nodes[merge.left];
      const auto [right_x, right_y] = nodes[merge.right];
      const double level = foot - 2.0 - (tree_height - 2.0) * (merge.height / tallest);
      path.move(left_x, left_y).line(left_x, level).line(right_x, level).line(right_x, right_y);
      nodes.push_back({(left_x + right_x) / 2.0, level});
    }
    return path.stroked(axis_colour, named_ ? 1.2 : 0.6);
  }

  [[nodiscard]] Markup strips() const {
    Markup all;
    double middle = top_ - strips_height() + line_height / 2.0 - 2.0;
    for (const HeatStrip& strip : map_.strips) {
      std::map<Ink, std::vector<Point>> by_ink;
      for (std::size_t j = 0; j < strip.inks.size(); ++j) {
        const double place = (static_cast<double>(j) + 0.5) / static_cast<double>(strip.inks.size());
        if (const std::optional<Ink> ink = strip.inks[j])
          by_ink[*ink].push_back(
              {.x = std::lerp(left_, right(), place), .y = middle, .tooltip = strip.texts[j]});
      }
      for (const auto& [ink, points] : by_ink) all += draw_markers(points, ink);
      all += label(left_ - gap, middle, strip.name, {"end", name_room});
      middle += line_height;
    }
    return all;
  }

  [[nodiscard]] Markup colour_bar() const {
    const double left = right() + 3.0 * gap;
    const double step = bar_height() / shades;
    Markup bar;
    for (Index k = 0; k < shades; ++k) {
      const double top = top_ + step * static_cast<double>(k);
      bar += element("path", {{"d", Path().box(left, top, left + 14.0, top + step + 0.5).data()},
                              {"fill", shade_colour(map_.seeks_low ? k : shades - 1 - k)}});
    }
    const std::vector<Tick> ticks = scale_.ticks(6);
    double width = 0.0;
    for (const Tick& tick : ticks) {
      bar += label(left + 14.0 + gap, top_ + bar_height() * (1.0 - scale_(tick.value)), tick.text,
                   {"start", 64.0, 0.0, axis_colour});
      width = std::max(width, std::min(64.0, text_width(tick.text)));
    }
    return bar + label(left + 14.0 + width + 3.0 * gap, top_ + bar_height() / 2.0, map_.values.title,
                       {.degrees = -90.0});
  }

  const HeatMap& map_;
  Index rows_;
  Index columns_;
  double side_;
  bool named_;
  /// Whether the columns' names fit without being turned.
  bool upright_;
  double left_;
  double top_;
  std::vector<HeatEntry> blocks_;
  Scale scale_;
};

}  // namespace

Chart draw(const HeatMap& map) { return Painter(map).chart(); }

}  // namespace mmdkit::html

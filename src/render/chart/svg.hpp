#pragma once

#include "base/index.hpp"
#include "mmdkit/report.hpp"
#include "render/html/markup.hpp"

/// What all charts are drawn with. Lengths are CSS pixels, and y runs downwards.
namespace mmdkit::html {

inline constexpr double font_size = 12.0;
inline constexpr double line_height = 17.0;
/// The gap lies between a label and what it names.
inline constexpr double gap = 6.0;
inline constexpr const char* text_colour = "#1b1f24";
inline constexpr const char* axis_colour = "#535b66";
inline constexpr const char* grid_colour = "#e6e9ec";

/// The widths of a figure that takes a row of the page, half of one, and a quarter.
inline constexpr double full_width = 960.0;
inline constexpr double half_width = 460.0;
inline constexpr double quarter_width = 240.0;

inline double text_width(std::string_view text) { return font_size * text_ems(text); }

/// A picture, and the numbers that it shows.
struct Chart {
  double width = 0.0;
  double height = 0.0;
  /// The description is for screen readers.
  std::string description;
  Markup content;
  Table coordinates;

  /// The SVG element keeps its look when it is copied out of the page.
  [[nodiscard]] Markup svg() const;
};

/// The charts in rows across the full width, as a page shows them. The coordinates name their `panel`.
Chart side_by_side(const std::vector<Chart>& charts, std::string description);

struct Lettering {
  /// "start", "middle" or "end": which part of the text lies at the position.
  const char* anchor = "middle";
  /// Longer text is shortened, and shown in full under the pointer.
  double room = full_width;
  double degrees = 0.0;
  const char* colour = "";
  bool bold = false;
};

/// One line of text, centred on y.
Markup label(double x, double y, std::string_view text, const Lettering& lettering = {});
/// A tooltip is shown while the pointer rests on the element that holds it.
Markup tooltip(std::string_view text);

/// The data of an SVG path.
class Path {
 public:
  Path& move(double x, double y) { return add('M', x, y); }
  Path& line(double x, double y) { return add(data_.empty() ? 'M' : 'L', x, y); }
  Path& box(double left, double top, double right, double bottom);
  /// A regular polygon with a corner at the top, or a circle if it has no corners.
  Path& polygon(double x, double y, double radius, int corners, double degrees = 0.0);

  [[nodiscard]] Markup stroked(const char* colour, double width = 1.0, const char* dashes = "") const;
  [[nodiscard]] const std::string& data() const { return data_; }

 private:
  Path& add(char command, double x, double y);

  std::string data_;
};

}  // namespace mmdkit::html

#pragma once

#include <functional>
#include <optional>

#include "render/chart/clustering.hpp"
#include "render/chart/series.hpp"

namespace mmdkit::html {

struct HeatEntry {
  /// NaN leaves the entry blank.
  double value = not_a_number;
  bool marked = false;
};

/// A strip of markers under the tree, which tells one thing about each column.
struct HeatStrip {
  std::string name;
  /// The ink of each column, or none where that is not known, and the text that it stands for.
  std::vector<std::optional<Ink>> inks;
  std::vector<std::string> texts;
};

/// A matrix of numbers as colours, whose lightness alone gives their order.
struct HeatMap {
  std::vector<std::string> row_names;
  std::vector<std::string> column_names;
  std::string row_title;
  std::string column_title;
  std::function<HeatEntry(Index row, Index column)> entry;
  /// The colour bar. Negative values get the shade of 0.
  Axis values;
  /// Low values are the ones of interest: they are dark, and a block of entries shows its least, not its
  /// mean.
  bool seeks_low = false;
  /// What a marked entry means, for the legend.
  std::string mark_name;
  /// The tree is drawn above the columns, which must be in its order.
  std::optional<Dendrogram> tree;
  std::vector<HeatStrip> strips;
};

/// A heat map with a longer side has no room for names.
inline constexpr Index most_named_entries = 56;
/// A heat map with a longer side is drawn in blocks of neighbouring entries, which bounds the size of a page.
inline constexpr Index most_heat_entries = 112;

Chart draw(const HeatMap& map);

}  // namespace mmdkit::html

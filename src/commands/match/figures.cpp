#include "analyses/match/conversions/units.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "commands/match/document.hpp"
#include "render/chart/heat_map.hpp"

namespace mmdkit::matching {
namespace {

using namespace html;

constexpr Index most_overlays = 48;
constexpr Index most_levels = 6;

/// One side's attributes are ordered with those matched first, then those suggested, then the rest.
std::vector<Index> diagonal_order(const MatchResult& result, const std::vector<Attribute>& side,
                                  Index AttributePair::*position) {
  std::vector<Index> order;
  for (const Match& match : result.matches) order.push_back(match.*position);
  for (const Match& match : result.suggested) order.push_back(match.*position);
  for (Index i = 0; i < std::ssize(side); ++i) {
    if (side[i].status != AttributeStatus::matched && side[i].status != AttributeStatus::suggested)
      order.push_back(i);
  }
  return order;
}

const char* side_of(Ink ink) { return ink == Ink::blue ? "A" : "B"; }

/// The distribution function from the 1st to the 99th percentile, so that an outlier cannot flatten it.
Series distribution(const Attribute& attribute, Ink ink) {
  Series series{side_of(ink), Shape::line, ink};
  for (Index percent = 1; percent + 1 < std::ssize(attribute.percentiles); ++percent) {
    series.points.push_back({attribute.percentiles[percent], static_cast<double>(percent)});
  }
  return series;
}

Plot numbers_overlay(const Attribute& a, const Attribute& b) {
  return {.x = {"", a.type == AttributeType::date ? AxisKind::dates : AxisKind::linear},
          .y = {"", AxisKind::counts, {0.0, 100.0}},
          .series = {distribution(a, Ink::blue), distribution(b, Ink::red)},
          .height = 114.0};
}

Plot levels_overlay(const Attribute& a, const Attribute& b) {
  Plot plot{.x = {"", AxisKind::linear, {0.0}}, .y = {"", AxisKind::names}};
  std::vector<std::string>& names = plot.y.names;
  for (Index rank = 0; rank < most_levels; ++rank) {
    for (const std::vector<LevelShare>* side : {&a.common_levels, &b.common_levels}) {
      if (rank >= std::ssize(*side) || std::ssize(names) == most_levels) continue;
      if (std::ranges::count(names, (*side)[rank].level) == 0) names.push_back((*side)[rank].level);
    }
  }
  const auto bars = [&](const Attribute& attribute, Ink ink, double offset) {
    Series series{side_of(ink), Shape::bars, ink};
    for (const LevelShare& entry : attribute.common_levels) {
      const auto row = std::ranges::find(names, entry.level);
      if (row != names.end())
        series.points.push_back({100.0 * entry.share, static_cast<double>(row - names.begin()) + offset});
    }
    return series;
  };
  plot.series = {bars(a, Ink::blue, -0.2), bars(b, Ink::red, 0.2)};
  return plot;
}

Attribute as_compared(Attribute b, const Match& match) {
  if (!match.converted) return b;
  if (match.units) b.percentiles = in_units_of_a(b.percentiles, *match.units);
  const Recoder recoder(match.recoding);
  for (LevelShare& entry : b.common_levels) entry.level = recoder(entry.level);
  return b;
}

std::string match_status(const MatchResult& result, const Match& match) {
  if (result.a[match.a].status == AttributeStatus::suggested) return "only suggested";
  if (match.pinned) return "pinned";
  if (match.ambiguous) return "ambiguous";
  return match.converted ? "converted" : "";
}

Figure cost_figure(const MatchResult& result) {
  const std::vector<Index> rows = diagonal_order(result, result.a, &AttributePair::a);
  const std::vector<Index> columns = diagonal_order(result, result.b, &AttributePair::b);
  HeatMap map{.row_title = "A",
              .column_title = "B",
              .values = {"Cost (MMD²)", AxisKind::log},
              .seeks_low = true,
              .mark_name = "a match"};
  for (const Index row : rows) map.row_names.push_back(result.a[row].name);
  for (const Index column : columns) map.column_names.push_back(result.b[column].name);
  map.entry = [&](Index i, Index j) {
    if (i == j && i < std::ssize(result.matches)) return HeatEntry{result.matches[i].cost, true};
    return HeatEntry{result.costs[rows[i] * std::ssize(columns) + columns[j]], false};
  };
  std::string caption =
      "Darker pairs are more alike. The matches lie on the diagonal, so a dark cell off it is a rival. A "
      "match is shown after its conversion, if it has one, and the other pairs without any. Blank pairs "
      "cannot be compared as they stand, as when their "
      "types differ.";
  const Index longer = std::max(std::ssize(rows), std::ssize(columns));
  if (longer > most_named_entries) caption += " There are too many to name; costs.tsv has them all.";
  if (longer > most_heat_entries) caption += " Each cell is the cheapest of a block of neighbouring pairs.";
  return {"costs", "The cost of every pair", {draw(map)}, caption, true};
}

Figure overlay_figure(const MatchResult& result, const std::vector<const Match*>& pairs, bool rescaled) {
  std::vector charts{overlay_legend()};
  for (const Match* match : first_of(pairs, most_overlays)) {
    const Attribute& a = result.a[match->a];
    const Attribute b = as_compared(result.b[match->b], *match);
    Plot plot = overlay(a, b);
    const std::string status = match_status(result, *match);
    plot.heading = {a.name == b.name ? a.name : shortened(a.name, 8.0) + " ↔ " + shortened(b.name, 8.0),
                    fmt::format("cost {:.2g}{}", match->cost, status.empty() ? "" : ", " + status)};
    charts.push_back(draw(plot));
  }
  std::string caption = fmt::format(
      "Curves give the percentage of values up to each number or date{}. Bars give the percentage in each of "
      "the commonest categories; one that is missing on a side is not among that side’s commonest. A "
      "converted column of B is shown in A’s terms.",
      rescaled ? ", after rescaling" : "");
  if (std::ssize(pairs) > most_overlays)
    caption += fmt::format(" These are the {} of {} pairs that most need a look.", most_overlays,
                           with_commas(std::ssize(pairs)));
  return {"pairs", "Each pair’s two distributions", charts, caption, true};
}

}  // namespace

Plot overlay(const Attribute& a, const Attribute& b) {
  Plot plot = a.percentiles.empty() || b.percentiles.empty() ? levels_overlay(a, b) : numbers_overlay(a, b);
  plot.width = quarter_width;
  return plot;
}

Chart overlay_legend() { return draw_legend({{"A", Shape::line, Ink::blue}, {"B", Shape::line, Ink::red}}); }

std::vector<Figure> match_figures(const MatchResult& result, bool rescaled) {
  std::vector<Figure> figures;
  if (!result.costs.empty()) figures.push_back(cost_figure(result));
  // The doubtful pairs come first, since a page has room for only some.
  std::vector<const Match*> pairs;
  for (const std::vector<Match>* list : {&result.suggested, &result.matches}) {
    for (const Match& match : *list) pairs.push_back(&match);
  }
  std::stable_partition(pairs.begin() + std::ssize(result.suggested), pairs.end(),
                        std::mem_fn(&Match::ambiguous));
  // Groups of rows and classes of graphs have no distribution to draw.
  if (!pairs.empty() && compared_type(result, *pairs.front()) <= AttributeType::text)
    figures.push_back(overlay_figure(result, pairs, rescaled));
  return figures;
}

}  // namespace mmdkit::matching

#include <cmath>

#include "commands/drift/document.hpp"
#include "commands/match/document.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit::drift {
namespace {

using namespace html;

constexpr Index columns_drawn = 24;
constexpr Index relations_drawn = 8;
constexpr Index columns_in_time_line = 6;

std::string leading_remark(const DriftResult& result) {
  if (std::ssize(result.columns) <= columns_drawn) return "";
  return fmt::format(" These are the first {} of {}.", columns_drawn,
                     count_of(std::ssize(result.columns), "column"));
}

Figure sizes_figure(const DriftResult& result) {
  Plot plot{.x = {"Size of the change (MMD²)", AxisKind::linear, {0.0}},
            .series = {{"drifted", Shape::dots, Ink::red}, {"no drift", Shape::dots, Ink::grey}}};
  for (const ColumnDrift& column : first_of(result.columns, columns_drawn)) {
    plot.series[column.drifted ? 0 : 1].points.push_back(
        {.x = column.size(), .y = plot.add_row(column.name), .hollow = !column.drifted});
  }
  std::erase_if(plot.series, [](const Series& series) { return series.points.empty(); });
  return {"sizes",
          "How much each column changed",
          {draw(plot)},
          "The MMD² of the values or, if it is larger, that of being missing. It runs from 0 to 2. A few odd "
          "cells can be drift and yet have a small size." +
              leading_remark(result)};
}

/// One side of a column is drawn as `match` draws it, with the levels that changed most in place of the
/// commonest.
Attribute as_attribute(const ColumnDrift& column, const ColumnSide& side, double LevelChange::*proportion) {
  Attribute attribute{.type = column.type};
  if (column.type <= AttributeType::date) attribute.percentiles = side.percentiles;
  for (const LevelChange& level : column.levels)
    attribute.common_levels.push_back({level.level, level.*proportion});
  return attribute;
}

/// A plot's heading tells a change in the missing cells or the oddities, which its curves and bars cannot
/// show.
std::string outcome_of(const ColumnDrift& column) {
  if (column.negligible) return "negligible";
  if (!column.drifted) return column.status == DriftStatus::moved_on ? "moved on" : "no drift detected";
  const std::vector<PlainChange> changes = plain_changes(column);
  return !changes.empty() && changes.front().cause != Cause::values ? shortened(changes.front().text(), 20.0)
                                                                    : "drifted";
}

std::optional<Figure> distributions_figure(const DriftResult& result) {
  std::vector charts{matching::overlay_legend()};
  for (const ColumnDrift& column : first_of(result.columns, columns_drawn)) {
    if (column.a.count == 0 || column.b.count == 0 || column.status == DriftStatus::identifier ||
        (column.type > AttributeType::date && column.levels.empty()))
      continue;
    Plot plot = matching::overlay(as_attribute(column, column.a, &LevelChange::a),
                                  as_attribute(column, column.b, &LevelChange::b));
    plot.heading = {column.name, outcome_of(column)};
    charts.push_back(draw(plot));
  }
  if (charts.size() == 1) return {};
  return Figure{
      "columns", "Each column before and after", charts,
      "Curves give the percentage of values up to each number or date. Bars give the percentage of cells "
      "with the categories, or the words of a text, that changed most. Missing cells are left out." +
          leading_remark(result),
      true};
}

Figure relations_figure(const DriftResult& result) {
  std::vector charts{matching::overlay_legend()};
  for (const Relation& relation : first_of(result.relations, relations_drawn)) {
    const auto axis = [&](int k) {
      return shortened(relation.columns[k] + (relation.levels[k].empty() ? "" : " = " + relation.levels[k]),
                       12.0);
    };
    Plot plot{.x = {axis(0), AxisKind::counts, {0.0, 100.0}},
              .y = {axis(1), AxisKind::counts, {0.0, 100.0}},
              .width = quarter_width,
              .height = 150.0,
              .heading = {relation_change(relation)}};
    for (const int side : {0, 1}) {
      Series& series = plot.series.emplace_back(
          Series{side == 0 ? "A" : "B", Shape::joined_dots, side == 0 ? Ink::blue : Ink::red});
      const auto classes = static_cast<double>(relation.means[side].size());
      for (std::size_t k = 0; k < relation.means[side].size(); ++k) {
        const double place =
            relation.levels[0].empty() ? (static_cast<double>(k) + 0.5) / classes : static_cast<double>(k);
        if (!std::isnan(relation.means[side][k]))
          series.points.push_back({100.0 * place, 100.0 * relation.means[side][k]});
      }
    }
    charts.push_back(draw(plot));
  }
  return {"relations", "The relations that changed", charts,
          "Each curve gives the mean of one column along another. A number is shown as its percentile, and a "
          "level as the "
          "percentage of rows that have it.",
          true};
}

Figure time_line_figure(std::span<const DriftResult> batches) {
  std::vector<std::string> names;
  for (const DriftResult& batch : batches) {
    for (const ColumnDrift& column : first_of(batch.columns, batch.drifted())) {
      if (std::ssize(names) < columns_in_time_line && std::ranges::count(names, column.name) == 0)
        names.push_back(column.name);
    }
  }
  if (names.empty()) {
    for (const ColumnDrift& column : first_of(batches.back().columns, columns_in_time_line))
      names.push_back(column.name);
  }
  Plot plot{.x = {"Batch, in the order of the table", AxisKind::counts},
            .y = {"Size of the change (MMD²)", AxisKind::linear, {0.0}},
            .width = 2 * half_width};
  for (const std::string& name : names) {
    Series series{name, Shape::joined_dots, nth_ink(std::ssize(plot.series))};
    for (std::size_t k = 0; k < batches.size(); ++k) {
      const auto column = std::ranges::find(batches[k].columns, name, &ColumnDrift::name);
      if (column == batches[k].columns.end()) continue;
      series.points.push_back({.x = static_cast<double>(k + 1),
                               .y = column->size(),
                               .hollow = !column->drifted,
                               .tooltip = batches[k].names[1]});
    }
    plot.series.push_back(std::move(series));
  }
  return {"time_line",
          "The columns from batch to batch",
          {draw(plot)},
          "A filled mark is a batch in which the column drifted. The columns are the first that did, or else "
          "those that changed most in the last batch.",
          true};
}

}  // namespace

std::vector<Figure> drift_figures(std::span<const DriftResult> batches, const DriftResult& shown) {
  std::vector<Figure> figures;
  if (batches.size() > 1) figures.push_back(time_line_figure(batches));
  if (!shown.columns.empty()) figures.push_back(sizes_figure(shown));
  if (const std::optional<Figure> distributions = distributions_figure(shown))
    figures.push_back(*distributions);
  if (!shown.relations.empty()) figures.push_back(relations_figure(shown));
  return figures;
}

}  // namespace mmdkit::drift

#include "commands/compare/groups.hpp"

#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "commands/common/figures.hpp"

namespace mmdkit::twosample {
namespace {

/// A column of numbers that has more levels is cut into quarters.
constexpr Index most_numbers_as_levels = 6;

/// Each group's level of a column, or -1.
std::vector<Index> levels_of_groups(const Cohort& cohort, const Factor& column) {
  std::vector<Index> levels(cohort.groups.levels.size(), -1);
  for (Index row = 0; row < cohort.rows(); ++row) {
    const Index code = column.codes[row];
    Index& level = levels[cohort.groups.codes[row]];
    if (code >= 0 && level >= 0 && code != level) {
      throw input_error(
          "--show takes columns that describe whole groups, but in \"{}\" the column \"{}\" is both \"{}\" "
          "and \"{}\"; leave it out",
          cohort.groups.levels[cohort.groups.codes[row]], column.column, column.levels[level],
          column.levels[code]);
    }
    level = std::max(level, code);
  }
  return levels;
}

/// The classes of a column that get a marker each. `of_row` takes a level of the column.
html::Colouring classes_of(const Factor& column) {
  std::vector<double> numbers;
  for (const std::string& level : column.levels) {
    double number = 0.0;
    const auto [end, error] = std::from_chars(level.data(), level.data() + level.size(), number);
    if (error == std::errc() && end == level.data() + level.size() && std::isfinite(number))
      numbers.push_back(number);
  }
  if (numbers.size() == column.levels.size() && std::ssize(numbers) > most_numbers_as_levels)
    return html::quarters_of(column.column, numbers, [&](Index level) { return column.levels[level]; });
  html::Colouring classes{.of_row = std::identity()};
  for (const std::string& level : column.levels) classes.names.push_back(column.column + ": " + level);
  return classes;
}

}  // namespace

void check_shown_columns(const Cohort& cohort) {
  for (const Factor& column : cohort.shown) levels_of_groups(cohort, column);
}

DataTable groups_table(const Cohort& cohort) {
  DataTable table("groups", std::ssize(cohort.groups.levels));
  table.add("group", [&](Index group) { return cohort.groups.levels[group]; });
  for (const Factor& column : cohort.shown) {
    table.add(column.column, [&column, levels = levels_of_groups(cohort, column)](Index group) {
      return levels[group] < 0 ? Value() : column.levels[levels[group]];
    });
  }
  return table;
}

std::vector<html::Chart> add_strips(html::HeatMap& map, const Cohort& cohort, std::span<const Index> order) {
  std::vector<html::Chart> legends;
  // The strips share one run of inks, so that no marker means two things.
  std::vector<std::string> names;
  for (const Factor& column : cohort.shown) {
    const html::Colouring classes = classes_of(column);
    const Index first = std::ssize(names);
    names.insert(names.end(), classes.names.begin(), classes.names.end());
    const std::vector<html::Series> series = html::series_of(names);
    html::HeatStrip& strip = map.strips.emplace_back(html::HeatStrip{column.column});
    for (const Index level : items_at(levels_of_groups(cohort, column), order)) {
      strip.inks.push_back(level < 0 ? std::nullopt
                                     : std::optional(series[first + classes.of_row(level)].ink));
      strip.texts.push_back(level < 0 ? "" : column.levels[level]);
    }
  }
  if (!names.empty()) legends.push_back(html::draw_legend(html::series_of(names)));
  return legends;
}

}  // namespace mmdkit::twosample

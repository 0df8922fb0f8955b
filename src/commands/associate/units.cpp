#include "commands/associate/document.hpp"
#include "commands/common/figures.hpp"

namespace mmdkit::associate {
namespace {

using namespace html;

/// Names a unit by its sample, or by its subject and what varies within subjects: "P07, week 2".
std::function<std::string(Index)> unit_namer(const Association& run) {
  const TermModel& model = run.model;
  const Cohort& cohort = run.cohort;
  std::vector<const Factor*> columns{&cohort.subjects};
  for (std::size_t k = 0; k < model.variables.size(); ++k) {
    if (model.subjects.split_by(model.variables[k].values).count() > model.subjects.count())
      columns.push_back(k < cohort.terms.size() ? &cohort.terms[k] : &cohort.strata);
  }
  return [&cohort, &model, columns,
          rows = std::make_shared<std::vector<Index>>(model.units.firsts())](Index unit) {
    const Index row = (*rows)[unit];
    if (model.units.count() == cohort.rows()) return cohort.sample_name(row);
    std::vector<std::string> parts;
    parts.reserve(columns.size());
    for (const Factor* column : columns) parts.push_back(column->levels[column->codes[row]]);
    return join(parts, ", ");
  };
}

DataTable dispersion_table(const Association& run) {
  std::vector<Index> categories = indices({0, run.tested()});
  std::erase_if(categories, [&](Index term) { return !run.result.terms[term].spread; });
  const Index units = run.model.units.count();
  const auto term = [categories, units](Index row) { return categories[row / units]; };
  DataTable table("dispersion", units * std::ssize(categories));
  table.add("sample", [units, name = unit_namer(run)](Index row) { return name(row % units); });
  table.add("term", [=](Index row) { return run.model.terms[term(row)].name; });
  table.add("level", [=](Index row) {
    const Variable& variable = run.variable_of(term(row));
    return variable.levels[static_cast<Index>(variable.values[row % units])];
  });
  table.add("distance",
            [=](Index row) { return run.result.terms[term(row)].spread.value().distances[row % units]; });
  return table;
}

DataTable ordination_table(const Association& run) {
  DataTable table("ordination", std::ssize(run.ordination.coordinates.front()));
  table.add("sample", unit_namer(run));
  for (const int axis : {0, 1})
    table.add(fmt::format("component_{}", axis + 1),
              [run, axis](Index unit) { return run.ordination.coordinates[axis][unit]; });
  return table;
}

Figure shares_figure(const Association& run) {
  Plot plot{.x = {"% of the variation", AxisKind::linear, {0.0}}};
  plot.series = {{"R², alone", Shape::bars, Ink::grey}, {"share, given the rest", Shape::dots, Ink::blue}};
  for (Index term = 0; term < run.tested(); ++term) {
    const TermEffect& effect = run.result.terms[term];
    const double place = plot.add_row(short_name(run.model.terms[term].name));
    plot.series[0].points.push_back({100.0 * effect.r2_alone, place});
    plot.series[1].points.push_back(
        {.x = 100.0 * effect.r2_adjusted, .y = place, .hollow = !effect.reject.value_or(false)});
  }
  return {
      "shares",
      "What each term explains",
      {draw(plot)},
      "A bar is what the term explains alone. Its dot is what remains beyond the other columns and beyond "
      "chance, and is hollow unless that is significant."};
}

/// If there are too many levels for a marker each, the largest get those.
Colouring level_colours(const Variable& variable, const Spread& spread) {
  std::vector<Index> order = indices({0, std::ssize(variable.levels)});
  if (std::ssize(order) > most_inks)
    std::ranges::stable_sort(order, std::greater(), [&](Index level) { return spread.units[level]; });
  Colouring colours{.of_row = [&variable, order](Index unit) {
    return std::ranges::find(order, static_cast<Index>(variable.values[unit])) - order.begin();
  }};
  for (const Index level : order)
    colours.names.push_back(short_name(variable.name) + ": " + variable.levels[level]);
  return colours;
}

Colouring number_colours(const Variable& variable, const Factor& cells, const Classes& units) {
  return quarters_of(variable.name, variable.values, [&](Index unit) {
    return variable.type == AttributeType::date ? cells.levels[cells.codes[units.firsts()[unit]]]
                                                : fmt::format("{:.6g}", variable.values[unit]);
  });
}

Figure units_figure(const Association& run) {
  std::vector<Colouring> colourings;
  for (Index t = 0; t < std::min(run.tested(), leading_terms); ++t) {
    const std::vector<Index>& variables = run.model.terms[t].variables;
    if (variables.size() > 1) continue;
    const std::optional<Spread>& spread = run.result.terms[t].spread;
    colourings.push_back(
        spread ? level_colours(run.variable_of(t), *spread)
               : number_colours(run.variable_of(t), run.cohort.terms[variables.front()], run.model.units));
  }
  if (colourings.empty()) colourings.push_back({{""}, [](Index /*unit*/) { return Index{0}; }});
  // The figure takes the units for a cohort's rows.
  Cohort units{.values = make_source({run.model.units.count()}, {}), .distributed_sample = unit_namer(run)};
  units.strata = run.cohort.strata;
  const bool are_means = run.model.units.count() < run.cohort.rows();
  Figure figure = map_figure(
      units, run.ordination.map, colourings,
      fmt::format("{} random {}", run.ordination.map.rows.size(), are_means ? "points" : "samples"));
  if (are_means) figure.caption += " A point is the mean of a subject’s samples in one cell of the design.";
  return figure;
}

}  // namespace

void add_units(Document& document, const Association& run) {
  // The ordination is made only if the tables or the page are wanted.
  if (!run.ordination.map.rows.empty()) document.write(ordination_table(run));
  document.write(dispersion_table(run));
  document.draw_figures = [run] {
    std::vector<Figure> figures;
    if (run.tested() > 0) figures.push_back(shares_figure(run));
    figures.push_back(units_figure(run));
    return figures;
  };
}

}  // namespace mmdkit::associate

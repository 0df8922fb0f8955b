#include "io/sets/name_map.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/reader.hpp"
#include "io/text/side_files.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// The features and their other names. The columns' own names count as a last row, since a table may have had
/// no header.
using MapColumns = std::array<CellColumn, 2>;

std::string cell_or_header(const CellColumn& column, Index row) {
  return row < column.size() ? column.spelling(row) : column.name;
}

/// The position of the column, other than `taken`, that has the most distinct names among the wanted ones.
Index best_column(const Context& context, std::span<const CellColumn> columns, const NameSet& wanted,
                  Index taken = -1) {
  std::vector<Index> counts;
  LocalWork work(context);
  for (const CellColumn& column : columns) {
    std::vector<bool> found(wanted.size());
    for (Index row = 0; row <= column.size() && !found.empty(); ++row) {
      if (row % 4096 == 0) work.update();
      for (const std::string& name : names_in(cell_or_header(column, row))) {
        if (const Index number = wanted.find(name); number >= 0) found[number] = true;
      }
    }
    counts.push_back(std::ssize(counts) == taken ? -1 : std::ranges::count(found, true));
  }
  return std::ranges::max_element(counts) - counts.begin();
}

MapColumns map_of_table(const Context& context, Sheet table, const NameSet& features, const NameSet& wanted) {
  if (table.columns.size() < 2)
    throw input_error("{}: --map needs two columns, the features and their other names; it has one",
                      table.name);
  const Index from = best_column(context, table.columns, features);
  Index to = best_column(context, table.columns, wanted, from);
  for (Index j = std::ssize(table.columns) - 1; wanted.size() == 0 && j >= 0; --j) {
    if (j != from && is_named_like_symbols(table.columns[j].name)) to = j;
  }
  return {std::move(table.columns[from]), std::move(table.columns[to])};
}

/// Collective. Read the other way round, an input has its features as samples, and their annotations as
/// metadata.
MapColumns map_of_annotation(const Context& context, const std::string& column, const Cohort& cohort,
                             const CohortRequest& request) {
  const InputSpec input = locate_input(context.comm, request.inputs.front(), request.read);
  const Value& record = cohort.inputs.as<Value::List>().front();
  Dataset turned;
  if (input.container == Container::hdf5 || record["format"].as<std::string>() == "gct" ||
      record["format"].as<std::string>() == "10x" ||
      (input.container == Container::memory &&
       !request.read.in_memory.at(input.file)->feature_columns.empty())) {
    ReadOptions options{.in_memory = request.read.in_memory, .encoding = request.read.encoding};
    options.samples_in =
        record["samples_in"].as<std::string>() == "rows" ? SamplesIn::columns : SamplesIn::rows;
    Context quiet = context.holding(cohort.values->held_bytes());
    quiet.log = std::make_shared<Log>(context.log->for_part());
    turned = read_dataset(quiet, input, options);
  }
  if (const CellColumn* found = find_column(turned, column)) return {CellColumn("", turned.samples), *found};
  throw input_error("--map names \"{}\", which is neither a file nor an annotation of the features of {}; {}",
                    column, input.name(),
                    turned.metadata.empty() ? "give a table of the features and their other names"
                                            : "those are " + quoted_list(column_names(turned.metadata), 40));
}

}  // namespace

Texts feature_names(const Cohort& cohort) {
  Texts names(cohort.values->columns());
  for (Index j = 0; j < std::ssize(names); ++j) names[j] = cohort.feature_name(j);
  return names;
}

Texts names_in(std::string_view cell) {
  constexpr std::string_view between = "///";
  Texts names;
  while (!cell.empty()) {
    const std::size_t end = std::min(cell.find(between), cell.size());
    std::string_view name = trim(cell.substr(0, end));
    if (name.ends_with(".0") && name.find_first_not_of("0123456789") == name.size() - 2)
      name.remove_suffix(2);
    names.emplace_back(name);
    cell.remove_prefix(std::min(end + between.size(), cell.size()));
  }
  return names;
}

NameMap load_name_map(const Context& context, const std::string& map, const Cohort& cohort,
                      const CohortRequest& request, const NameSet& wanted) {
  bool is_table = false;
  context.comm.on_root([&] {
    std::error_code ignored;
    is_table = request.read.in_memory.contains(map) || std::filesystem::exists(map, ignored);
  });
  context.comm.broadcast(is_table);
  std::optional<MapColumns> columns;
  if (!is_table) columns = map_of_annotation(context, map, cohort, request);
  NameMap found;
  context.comm.on_root([&] {
    const NameSet known(feature_names(cohort));
    if (!columns) columns = map_of_table(context, read_sheet(context, map, request.read), known, wanted);
    const auto& [features, names] = *columns;
    for (Index row = 0; row < features.size() + (is_table ? 1 : 0); ++row) {
      const std::string feature = cell_or_header(features, row);
      if (known.contains(feature)) found.push_back({feature, cell_or_header(names, row)});
    }
    if (std::ranges::any_of(found, [](const auto& row) { return !row[1].empty(); })) return;
    throw input_error(
        "{}: --map gives a name to none of the features: it lists {}, and the features are {}; give the "
        "map of this platform",
        map, quoted_list(features.spellings(), names_shown), quoted_list(feature_names(cohort), names_shown));
  });
  return found;
}

void take_symbols_from(const Context& context, const std::string& map, const CohortRequest& request,
                       Cohort& cohort) {
  cohort.symbols = load_name_map(context, map, cohort, request);
  for (auto& [feature, names] : cohort.symbols) names = join(names_in(names), "/");
  context.comm.broadcast(cohort.symbols);
}

Texts feature_symbols(const Cohort& cohort) {
  NameIndex known;
  for (Index k = 0; k < std::ssize(cohort.symbols); ++k) {
    const auto& [name, symbol] = cohort.symbols[k];
    // R writes a missing symbol as NA, pandas as nan, and Affymetrix as three hyphens.
    const bool is_missing = symbol.empty() || symbol == "NA" || symbol == "nan" || symbol == "---";
    if (!is_missing && symbol != name && known.find(name) == NameIndex::absent) known.add(name, k);
  }
  Texts symbols;
  for (Index j = 0; j < cohort.values->columns() && !cohort.symbols.empty(); ++j) {
    const Index k = known.find(cohort.feature_name(j));
    if (k == NameIndex::absent) continue;
    symbols.resize(cohort.values->columns());
    symbols[j] = cohort.symbols[k][1];
  }
  return symbols;
}

}  // namespace mmdkit

#include "io/sets/name_map.hpp"

#include <filesystem>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/reader.hpp"
#include "io/text/side_files.hpp"

namespace mmdkit {
namespace {

/// The position of the column, other than `taken`, that has the most distinct names among the wanted ones.
Index best_column(std::span<const Texts> columns, const NameSet& wanted, Index taken = -1) {
  std::vector<Index> counts;
  for (const Texts& column : columns) {
    NameSet found;
    for (const std::string& cell : column) {
      for (const std::string& name : names_in(cell)) {
        if (wanted.contains(name)) found.insert(name);
      }
    }
    counts.push_back(std::ssize(counts) == taken ? -1 : std::ssize(found));
  }
  return std::ranges::max_element(counts) - counts.begin();
}

NameMap map_of_table(const Sheet& table, const NameSet& features, const NameSet& wanted) {
  if (table.columns.size() < 2)
    throw input_error("{}: --map needs two columns, the features and their other names; it has one",
                      table.name);
  std::vector<Texts> columns;
  // The table may have had no header.
  for (const CellColumn& column : table.columns)
    columns.emplace_back(column.spellings()).push_back(column.name);
  const Index from = best_column(columns, features);
  Index to = best_column(columns, wanted, from);
  for (Index j = std::ssize(columns) - 1; wanted.empty() && j >= 0; --j) {
    if (j != from && is_named_like_symbols(table.columns[j].name)) to = j;
  }
  return {std::move(columns[from]), std::move(columns[to])};
}

/// Collective. Read the other way round, an input has its features as samples, and their annotations as
/// metadata.
NameMap map_of_annotation(const Context& context, const std::string& column, const Cohort& cohort,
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
  if (const CellColumn* found = find_column(turned, column)) return {turned.samples, found->spellings()};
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
  NameMap found = is_table ? NameMap() : map_of_annotation(context, map, cohort, request);
  context.comm.on_root([&] {
    const Texts features = feature_names(cohort);
    const NameSet known(features.begin(), features.end());
    if (is_table) found = map_of_table(read_sheet(context, map, request.read), known, wanted);
    for (std::size_t row = 0; row < found.features.size(); ++row) {
      if (known.contains(found.features[row]) && !found.names[row].empty()) return;
    }
    throw input_error(
        "{}: --map gives a name to none of the features: it lists {}, and the features are {}; give the "
        "map of this platform",
        map, quoted_list(found.features, names_shown), quoted_list(features, names_shown));
  });
  return found;
}

void take_symbols_from(const Context& context, const std::string& map, const CohortRequest& request,
                       Cohort& cohort) {
  const NameMap found = load_name_map(context, map, cohort, request);
  cohort.symbols.clear();
  for (std::size_t row = 0; context.comm.rank() == 0 && row < found.features.size(); ++row)
    cohort.symbols.push_back({found.features[row], join(names_in(found.names[row]), "/")});
  context.comm.broadcast(cohort.symbols);
}

Texts feature_symbols(const Cohort& cohort) {
  std::unordered_map<std::string_view, std::string_view> known;
  for (const auto& [name, symbol] : cohort.symbols) {
    // R writes a missing symbol as NA, pandas as nan, and Affymetrix as three hyphens.
    const bool is_missing = symbol.empty() || symbol == "NA" || symbol == "nan" || symbol == "---";
    if (!is_missing && symbol != name) known.emplace(name, symbol);
  }
  Texts symbols;
  for (Index j = 0; j < cohort.values->columns() && !known.empty(); ++j) {
    const auto found = known.find(cohort.feature_name(j));
    if (found == known.end()) continue;
    symbols.resize(cohort.values->columns());
    symbols[j] = found->second;
  }
  return symbols;
}

}  // namespace mmdkit

#include "io/sets/feature_sets.hpp"

#include <filesystem>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/reader.hpp"
#include "io/text/lines/fields.hpp"
#include "io/text/lines/line_reader.hpp"
#include "io/text/side_files.hpp"
#include "io/text/table/table_head.hpp"

namespace mmdkit {
namespace {

using Texts = std::vector<std::string>;
using NameSet = std::unordered_set<std::string>;
using FeaturesByName = std::unordered_map<std::string, std::vector<Index>>;

constexpr Index names_shown = 4;

struct ListedSet {
  std::string name;
  Texts members;
};

/// A GMT file has tabs, unless a spreadsheet has saved the file with something else.
char gmt_separator(std::string_view line) {
  if (line.find('\t') != std::string_view::npos) return '\t';
  const auto cells = [&](char separator) { return split_fields(line, separator).size(); };
  const char best = std::max({',', ';', '|'}, [&](char a, char b) { return cells(a) < cells(b); });
  return cells(best) > 1 ? best : ' ';
}

/// A GMT file has a line for each set: its name, a description, and its members.
std::vector<ListedSet> read_gmt(const std::string& file, const ReadOptions& options) {
  LineReader reader(file, options.encoding);
  skip_to_content(reader, 0);
  std::vector<ListedSet> sets;
  char separator = 0;
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    if (line->text.starts_with('#') || line->text.starts_with("sep=")) continue;
    if (separator == 0) separator = gmt_separator(line->text);
    Texts cells = filled_cells(line->text, separator);
    if (cells.empty()) continue;
    if (cells.front().empty())
      throw input_error("{}:{}: the set has no name; write one in the line's first cell", file, line->number);
    ListedSet& set = sets.emplace_back(ListedSet{cells.front()});
    for (std::size_t i = 2; i < cells.size(); ++i) {
      if (!cells[i].empty()) set.members.push_back(std::move(cells[i]));
    }
  }
  return sets;
}

std::vector<ListedSet> sets_in_memory(const Sheet& table) {
  if (table.columns.size() < 2)
    throw input_error("{}: it has one column; give two, with a set and one of its members in each row",
                      table.name);
  std::vector<ListedSet> sets;
  std::unordered_map<std::string, Index> numbers;
  for (Index row = 0; row < table.rows(); ++row) {
    const auto [entry, is_new] = numbers.try_emplace(table.columns[0].spelling(row), std::ssize(sets));
    if (is_new) sets.push_back({entry->first});
    const std::string member = table.columns[1].spelling(row);
    if (!member.empty()) sets[entry->second].members.push_back(member);
  }
  return sets;
}

/// The names in a cell of a map. GEO writes several as "A /// B", and pandas writes the id 780 as 780.0.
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

/// Features, and row by row what the sets call them.
struct NameMap {
  Texts features;
  Texts names;
};

NameMap map_of_table(const Sheet& table, const Texts& features, const NameSet& members) {
  if (table.columns.size() < 2) {
    throw input_error("{}: --map needs two columns, the features and the names that the sets use; it has one",
                      table.name);
  }
  std::vector<Texts> columns;
  // The table may have had no header.
  for (const CellColumn& column : table.columns)
    columns.emplace_back(column.spellings()).push_back(column.name);
  const Index from = best_column(columns, {features.begin(), features.end()});
  const Index to = best_column(columns, members, from);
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
                    turned.metadata.empty() ? "give a table of the features and the names that the sets use"
                                            : "those are " + quoted_list(column_names(turned.metadata), 40));
}

FeaturesByName positions_of(const Texts& features) {
  FeaturesByName positions;
  for (Index j = 0; j < std::ssize(features); ++j) positions[features[j]].push_back(j);
  return positions;
}

/// The features of each name that the map gives. `names` gets those in the map's order.
FeaturesByName apply_map(const NameMap& map, const std::string& map_name, const Texts& features,
                         Texts& names) {
  const FeaturesByName own = positions_of(features);
  FeaturesByName mapped;
  for (std::size_t row = 0; row < map.features.size(); ++row) {
    const auto found = own.find(map.features[row]);
    if (found == own.end()) continue;
    for (const std::string& name : names_in(map.names[row])) {
      std::vector<Index>& list = mapped[name];
      list.insert(list.end(), found->second.begin(), found->second.end());
      names.push_back(name);
    }
  }
  if (!mapped.empty()) return mapped;
  throw input_error(
      "{}: --map gives a name to none of the features: it lists {}, and the features are {}; give the "
      "map of this platform",
      map_name, quoted_list(map.features, names_shown), quoted_list(features, names_shown));
}

FeatureSets find_members(const std::vector<ListedSet>& listed, const NameSet& members,
                         const FeaturesByName& positions) {
  FeatureSets result{.members = std::ssize(members)};
  result.found =
      std::ranges::count_if(members, [&](const std::string& name) { return positions.contains(name); });
  for (const ListedSet& one : listed) {
    FeatureSet& set = result.sets.emplace_back(FeatureSet{one.name});
    std::set<Index> features;
    for (const std::string& member : std::set(one.members.begin(), one.members.end())) {
      ++set.members;
      const auto found = positions.find(member);
      if (found == positions.end()) continue;
      ++set.found;
      features.insert(found->second.begin(), found->second.end());
    }
    set.features.assign(features.begin(), features.end());
  }
  return result;
}

void check_sets(Log& log, const SetsRequest& request, const std::vector<ListedSet>& listed,
                const FeatureSets& result, const Texts& names) {
  if (result.found == 0) {
    const auto filled =
        std::ranges::find_if(listed, [](const ListedSet& set) { return !set.members.empty(); });
    throw input_error(
        "{}: none of its {} is a feature: the sets list {}, and {} {}; give sets that use the same kind of "
        "name, "
        "or a --map from the features to the sets' names",
        request.file, count_of(result.members, "member"), quoted_list(filled->members, names_shown),
        request.map.empty() ? "the features are" : "--map calls the features",
        quoted_list(names, names_shown));
  }
  Texts set_names(listed.size());
  std::ranges::transform(listed, set_names.begin(), &ListedSet::name);
  if (const Texts repeated = repeated_names(set_names); !repeated.empty()) {
    log.warn(fmt::format("{}: several sets have one name, and each is tested by itself: {}", request.file,
                         quoted_list(repeated)));
  }
}

}  // namespace

FeatureSets load_feature_sets(const Context& context, const SetsRequest& request, const Cohort& cohort,
                              const CohortRequest& cohort_request) {
  const ReadOptions& options = cohort_request.read;
  std::vector<ListedSet> listed;
  NameSet members;
  bool map_is_table = false;
  context.comm.on_root([&] {
    listed = options.in_memory.contains(request.file)
                 ? sets_in_memory(read_sheet(context, request.file, options))
                 : read_gmt(request.file, options);
    for (const ListedSet& set : listed) members.insert(set.members.begin(), set.members.end());
    if (members.empty()) {
      throw input_error(
          "{}: it lists no members; each line of a GMT file has a set's name, a description and the members, "
          "separated by tabs",
          request.file);
    }
    std::error_code ignored;
    map_is_table = options.in_memory.contains(request.map) || std::filesystem::exists(request.map, ignored);
  });
  context.comm.broadcast(map_is_table);
  NameMap map;
  if (!request.map.empty() && !map_is_table)
    map = map_of_annotation(context, request.map, cohort, cohort_request);

  FeatureSets result;
  context.comm.on_root([&] {
    Texts features(cohort.values->columns());
    for (Index j = 0; j < std::ssize(features); ++j) features[j] = cohort.feature_name(j);
    if (map_is_table) map = map_of_table(read_sheet(context, request.map, options), features, members);
    Texts names = request.map.empty() ? features : Texts();
    result = find_members(
        listed, members,
        request.map.empty() ? positions_of(features) : apply_map(map, request.map, features, names));
    check_sets(*context.log, request, listed, result, names);
  });
  context.comm.broadcast(result);
  return result;
}

}  // namespace mmdkit

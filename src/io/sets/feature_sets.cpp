#include "io/sets/feature_sets.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/limits.hpp"
#include "io/sets/name_map.hpp"
#include "io/text/lines/fields.hpp"
#include "io/text/lines/line_reader.hpp"
#include "io/text/side_files.hpp"
#include "io/text/table/table_head.hpp"

namespace mmdkit {
namespace {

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

/// Adds a line's cells to the count of a file's, and refuses once that passes the limit.
void count_members(const std::string& file, const Texts& cells, Index& count) {
  count += std::ssize(cells) - std::ranges::count(cells, "");
  if (count <= limits::set_members) return;
  throw input_error("{}: its sets have over {} members in all, which is the limit; give fewer sets", file,
                    with_commas(limits::set_members));
}

/// A GMT file has a line for each set: its name, a description, and its members.
std::vector<ListedSet> read_gmt(const std::string& file, const ReadOptions& options) {
  Index members = 0;
  LineReader reader(file, options.encoding);
  skip_to_content(reader, 0);
  std::vector<ListedSet> sets;
  char separator = 0;
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    if (line->text.starts_with('#') || line->text.starts_with("sep=")) continue;
    if (separator == 0) separator = gmt_separator(line->text);
    Texts cells = filled_cells(line->text, separator);
    count_members(file, cells, members);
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

/// Nothing in its cells tells a GMX file from a GMT file, so its name does.
bool is_gmx_name(const std::string& file) {
  const std::string name = lower_case(file.substr(file.rfind('/') + 1));
  return name.ends_with(".gmx") || name.find(".gmx.") != std::string::npos;
}

/// A GMX file is a GMT file turned round: a line of names, one of descriptions, and then the members.
std::vector<ListedSet> read_gmx(const std::string& file, const ReadOptions& options) {
  Index members = 0;
  LineReader reader(file, options.encoding);
  skip_to_content(reader, 0);
  std::vector<ListedSet> sets;
  char separator = 0;
  Index line_of_names = 0;
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    if (sets.empty() && (line->text.starts_with('#') || line->text.starts_with("sep="))) continue;
    if (sets.empty()) {
      // The name of a lone set may hold spaces.
      separator = gmt_separator(line->text) == ' ' ? '\t' : gmt_separator(line->text);
      for (std::string& name : filled_cells(line->text, separator)) sets.push_back({std::move(name)});
      line_of_names = line->number;
    }
    // The descriptions are known by their line's number, since that line may be blank.
    if (line->number <= line_of_names + 1) continue;
    Texts cells = filled_cells(line->text, separator);
    count_members(file, cells, members);
    for (std::size_t j = 0; j < cells.size(); ++j) {
      if (cells[j].empty()) continue;
      if (j >= sets.size() || sets[j].name.empty()) {
        throw input_error("{}:{}: column {} has no name; write its set's name in the first line", file,
                          line->number, j + 1);
      }
      sets[j].members.push_back(std::move(cells[j]));
    }
  }
  std::erase_if(sets, [](const ListedSet& set) { return set.name.empty(); });
  return sets;
}

std::vector<ListedSet> sets_in_memory(const Sheet& table) {
  if (table.columns.size() < 2)
    throw input_error("{}: it has one column; give two, with a set and one of its members in each row",
                      table.name);
  // The names of the rows are the sets only where no two columns say more.
  const std::span<const CellColumn> columns =
      table.own_columns().size() > 1 ? table.own_columns() : std::span(table.columns);
  std::vector<ListedSet> sets;
  NameSet names;
  for (Index row = 0; row < table.rows(); ++row) {
    const Index set = names.add(columns[0].spelling(row));
    if (set == std::ssize(sets)) sets.push_back({columns[0].spelling(row)});
    const std::string member = columns[1].spelling(row);
    if (!member.empty()) sets[set].members.push_back(member);
  }
  return sets;
}

/// The features of each name that the map gives. `names` gets those in the map's order.
NameIndex apply_map(const NameMap& map, const NameIndex& features, Texts& names) {
  NameIndex mapped;
  for (const auto& [feature, cell] : map) {
    for (const std::string& name : names_in(cell)) {
      for (const Index j : features.find_all(feature)) mapped.add(name, j);
      names.push_back(name);
    }
  }
  return mapped;
}

FeatureSets find_members(const std::vector<ListedSet>& listed, const NameSet& members,
                         const NameIndex& positions) {
  FeatureSets result{.members = members.size()};
  for (Index k = 0; k < members.size(); ++k)
    result.found += positions.find(members[k]) != NameIndex::absent ? 1 : 0;
  for (const ListedSet& one : listed) {
    const NameSet distinct(one.members);
    FeatureSet& set = result.sets.emplace_back(FeatureSet{one.name});
    set.members = distinct.size();
    for (Index k = 0; k < distinct.size(); ++k) {
      const std::vector<Index> found = positions.find_all(distinct[k]);
      set.found += found.empty() ? 0 : 1;
      set.features.insert(set.features.end(), found.begin(), found.end());
    }
    std::ranges::sort(set.features);
    set.features.erase(std::unique(set.features.begin(), set.features.end()), set.features.end());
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
  context.comm.on_root([&] {
    listed = options.in_memory.contains(request.file)
                 ? sets_in_memory(read_sheet(context, request.file, options))
                 : (is_gmx_name(request.file) ? read_gmx : read_gmt)(request.file, options);
    for (const ListedSet& set : listed) {
      for (const std::string& member : set.members) members.add(member);
    }
    if (members.size() == 0) {
      throw input_error(
          "{}: it lists no members; each line of a GMT file has a set's name, a description and the members, "
          "separated by tabs, and so has each column of a file that is named .gmx",
          request.file);
    }
  });
  const NameMap map =
      request.map.empty() ? NameMap() : load_name_map(context, request.map, cohort, cohort_request, members);

  FeatureSets result;
  context.comm.on_root([&] {
    Texts names = feature_names(cohort);
    NameIndex positions(names);
    if (!request.map.empty()) {
      names.clear();
      positions = apply_map(map, positions, names);
    }
    result = find_members(listed, members, positions);
    check_sets(*context.log, request, listed, result, names);
  });
  context.comm.broadcast(result);
  return result;
}

}  // namespace mmdkit

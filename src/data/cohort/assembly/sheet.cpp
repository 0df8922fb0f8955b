#include "data/cohort/assembly/sheet.hpp"

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/assembly/ids.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/pool.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

/// The sheet's column that holds the most of the ids, exactly or else nearly; the first of equals.
const CellColumn& id_column(const Sheet& sheet, std::span<const std::string> ids) {
  std::unordered_set<std::string> forms;
  for (const std::string& id : ids) forms.insert(damaged_form(id));
  const std::unordered_set<std::string_view> exact(ids.begin(), ids.end());
  const CellColumn* best = &sheet.columns.front();
  Index best_score = 0;
  for (const CellColumn& column : sheet.columns) {
    Index score = 0;
    const std::vector<std::string> cells = column.spellings();
    for (const std::string_view cell : std::unordered_set<std::string_view>(cells.begin(), cells.end())) {
      score += exact.contains(cell) ? 2 : forms.contains(damaged_form(cell)) ? 1 : 0;
    }
    if (score > best_score) best = &column;
    best_score = std::max(best_score, score);
  }
  return *best;
}

/// Spells the ids as the sheet does, where letter case alone differs and that leaves no doubt.
void adopt_letter_case(const CellColumn& key, std::vector<std::string>& ids) {
  std::unordered_map<std::string, std::unordered_set<std::string>> in_sheet;
  std::unordered_map<std::string, std::unordered_set<std::string>> in_input;
  for (const std::string& id : key.spellings()) in_sheet[lower_case(id)].insert(id);
  for (const std::string& id : ids) in_input[lower_case(id)].insert(id);
  for (std::string& id : ids) {
    const std::string lower = lower_case(id);
    if (in_input[lower].size() == 1 && in_sheet[lower].size() == 1) id = *in_sheet[lower].begin();
  }
}

/// The row of each id in the sheet, or -1. Rows that repeat an id must agree.
std::vector<Index> rows_in_sheet(const Sheet& sheet, const CellColumn& key,
                                 std::span<const std::string> ids) {
  const std::unordered_set<std::string_view> wanted(ids.begin(), ids.end());
  const std::vector<std::string> keys = key.spellings();
  std::unordered_map<std::string_view, Index> row_of;
  for (Index row = 0; row < sheet.rows(); ++row) {
    if (keys[row].empty() || !wanted.contains(keys[row])) continue;
    const Index first = row_of.emplace(keys[row], row).first->second;
    for (const CellColumn& column : sheet.columns) {
      if (first == row || column.spelling(first) == column.spelling(row)) continue;
      throw input_error("{}: the id {} has two rows, which differ in column {}; keep one", sheet.name,
                        quoted_cell(keys[row]), quoted_cell(column.name));
    }
  }
  std::vector<Index> rows;
  for (const std::string& id : ids) rows.push_back(row_of.contains(id) ? row_of[id] : -1);
  return rows;
}

void refuse_near_matches(const Dataset& input, const Sheet& sheet, const CellColumn& key,
                         std::span<const std::string> ids, std::span<const std::string> unlisted) {
  const std::unordered_set<std::string_view> taken(ids.begin(), ids.end());
  std::unordered_map<std::string, std::string> spare;
  for (const std::string& id : key.spellings()) {
    if (!taken.contains(id)) spare.emplace(damaged_form(id), id);
  }
  std::vector<std::string> pairs;
  for (const std::string& id : unlisted) {
    const auto near = spare.find(damaged_form(id));
    if (near != spare.end() && pairs.size() < 10) {
      pairs.push_back(fmt::format("{} and {}", quoted_cell(id), quoted_cell(near->second)));
    }
  }
  if (pairs.empty()) return;
  throw input_error(
      "{}: sample ids nearly match those of {}, but not exactly: {}; R and spreadsheets change ids "
      "in this way, so make them the same in both files",
      input.name, sheet.name, join(pairs, ", "));
}

/// Copies a sheet's column for the samples that it has. It wins over a column of the same name.
void add_column(Log& log, Dataset& input, const Sheet& sheet, const CellColumn& column,
                const std::vector<Index>& rows) {
  const auto target = std::ranges::find(input.metadata, name_key(column.name),
                                        [](const CellColumn& other) { return name_key(other.name); });
  if (target == input.metadata.end()) return input.metadata.push_back(column.take(rows));
  CellColumn merged(target->name);
  const bool is_declared = target->type == CellType::categories || column.type == CellType::categories;
  merged.type = is_declared ? CellType::categories : CellType::text;
  merged.marks_missing = target->marks_missing;
  merged.kept_levels = target->kept_levels;
  Index changed = 0;
  for (Index sample = 0; sample < std::ssize(rows); ++sample) {
    const std::string own = target->spelling(sample);
    merged.push_back(rows[sample] < 0 ? own : column.spelling(rows[sample]));
    if (!own.empty() && own != merged[sample]) ++changed;
  }
  *target = std::move(merged);
  if (changed > 0) {
    log.warn(fmt::format("{}: its column {} replaces other values for {} of {}", sheet.name,
                         quoted_cell(column.name), count_of(changed, "sample"), input.name));
  }
}

/// Ids that only count the rows are found in any column of small numbers, such as a run order or an age.
void warn_of_chance_join(Log& log, const Dataset& input, const Sheet& sheet, const CellColumn& key,
                         std::span<const Index> rows) {
  const bool has_ids_first = sheet.in_memory == nullptr || !sheet.in_memory->samples.empty();
  const bool is_declared = key.name.empty() || (has_ids_first && key.name == sheet.columns.front().name);
  if (input.samples.empty() || is_declared || is_named_like_id(key.name) || key.name == input.id_column)
    return;
  bool is_in_order = true;
  for (Index row = 0; row < std::ssize(rows); ++row) {
    if (input.samples[row] != std::to_string(row + 1)) return;
    is_in_order = is_in_order && rows[row] == row;
  }
  if (is_in_order) return;
  log.warn(fmt::format(
      "{}: its column {} is taken for the ids, since the samples of {} are numbered from 1 and it holds such "
      "numbers; if it is something else, give the sheet a first column \"id\"",
      sheet.name, quoted_cell(key.name), input.name));
}

/// Marks the input's samples that the sheet has. Returns false if it has none.
bool join_by_id(Log& log, Dataset& input, std::vector<std::string> ids, const Sheet& sheet,
                const CellColumn& key, std::vector<bool>& listed) {
  std::vector<Index> rows = rows_in_sheet(sheet, key, ids);
  if (std::ranges::count(rows, -1) > 0) {
    adopt_letter_case(key, ids);
    rows = rows_in_sheet(sheet, key, ids);
  }
  std::vector<std::string> unlisted;
  for (Index sample = 0; sample < std::ssize(ids); ++sample) {
    if (rows[sample] < 0) unlisted.push_back(ids[sample]);
  }
  if (!key.name.empty() && unlisted.size() < ids.size() && std::ranges::count(unlisted, key.name) > 0) {
    throw input_error(
        "{}: its first line is that of the sample {}, and not a header; add a line that names the columns",
        sheet.name, quoted_cell(key.name));
  }
  if (!unlisted.empty()) refuse_near_matches(input, sheet, key, ids, unlisted);
  if (unlisted.size() == ids.size()) return false;
  warn_of_chance_join(log, input, sheet, key, rows);
  if (!unlisted.empty()) {
    log.warn(fmt::format("{}: it has no row for {} of {}: {}", sheet.name,
                         count_of(std::ssize(unlisted), "sample"), input.name, quoted_list(unlisted)));
  }
  for (const CellColumn& column : sheet.own_columns()) {
    if (!column.name.empty()) add_column(log, input, sheet, column, rows);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) listed[i] = listed[i] || rows[i] >= 0;
  return true;
}

Error no_match_error(const Dataset& input, const Sheet& sheet) {
  if (input.samples.empty()) {
    return input_error(
        "{}: its samples have no ids by which to join {}; name their column with --id, number the "
        "sheet's rows from 0, give the labels in order as a .cls file, or check --samples-in",
        input.name, sheet.name);
  }
  return input_error(
      "{}: no column holds the sample ids of {}, such as {}; its first holds {}; correct the ids, or "
      "check --id and --samples-in",
      sheet.name, input.name, quoted_list(input.samples, 3),
      quoted_list(sheet.columns.front().spellings(), 3));
}

TableIds ids_of_sheet(const Sheet& sheet) {
  TableIds ids(sheet.name, {}, "");
  if (sheet.in_memory != nullptr) {
    ids.add_data(*sheet.in_memory);
  } else {
    ids.add_columns(sheet.columns);
  }
  return ids;
}

TableIds ids_of_input(const Dataset& input, const TableIds& sheet) {
  TableIds ids(input.name, input.samples, input.names_column);
  if (input.in_memory != nullptr && !input.samples_in_columns) {
    if (input.id_column.empty()) ids.lists.clear();
    ids.add_data(*input.in_memory, &sheet);
  } else {
    ids.add_columns(input.metadata, &sheet);
  }
  return ids;
}

/// Does what join_by_id does, for a sheet from a file. That always has ids, which may be the positions.
bool join_file(Log& log, Dataset& input, const Sheet& sheet, std::vector<bool>& listed) {
  if (input.in_memory != nullptr) {
    const TableIds theirs = ids_of_sheet(sheet);
    const TableIds own = ids_of_input(input, theirs);
    if (const auto pair = matching_ids(own, theirs); pair && pair->own->kind == IdList::Kind::column)
      return join_by_id(log, input, pair->own->ids, sheet, CellColumn(pair->other->name, pair->other->ids),
                        listed);
  }
  if (!input.samples.empty())
    return join_by_id(log, input, input.samples, sheet, id_column(sheet, input.samples), listed);
  const CellColumn& key = sheet.columns.front();
  if (const CellColumn* shared = find_column(input, key.name))
    return join_by_id(log, input, shared->spellings(), sheet, key, listed);
  std::vector<std::string> positions;
  for (Index row = 0; row < input.values->rows(); ++row) positions.push_back(std::to_string(row));
  // A sheet numbered from 1 would meet the positions, one row off.
  return std::ranges::count(rows_in_sheet(sheet, key, positions), -1) == 0 &&
         join_by_id(log, input, positions, sheet, key, listed);
}

Index sample_count(std::span<const Dataset> inputs) {
  Index samples = 0;
  for (const Dataset& input : inputs) samples += input.values->rows();
  return samples;
}

/// Joins a caller's sheet by id, or returns false if it goes by position. `foreign` collects the ids of the
/// sheets that are as long as all inputs, and whose ids none of those has.
bool join_data(Log& log, std::span<Dataset> inputs, const Sheet& sheet, ListedSamples& listed,
               std::vector<TableIds>& foreign) {
  const TableIds theirs = ids_of_sheet(sheet);
  if (theirs.lists.empty()) return false;
  std::vector<TableIds> own;
  for (const Dataset& input : inputs) own.push_back(ids_of_input(input, theirs));
  const std::vector<std::optional<IdPair>> pairs = choose_ids(own, theirs);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (const std::optional<IdPair>& pair = pairs[i])
      join_by_id(log, inputs[i], pair->own->ids, sheet, CellColumn(pair->other->name, pair->other->ids),
                 listed[i]);
  }
  if (!pairs.empty()) return true;
  if (matching_ids(own.front(), theirs)) return false;
  if (sheet.in_memory->samples_name == unordered_ids) {
    throw input_error(
        "{}: its keys, such as {}, are no ids of {}; give the samples those ids, or the labels as a list in "
        "the order of the rows",
        sheet.name, quoted_list(sheet.in_memory->samples, 3), inputs.front().name);
  }
  if (sheet.rows() == sample_count(inputs)) {
    for (const TableIds& earlier : foreign) require_same_order(inputs.front().name, earlier, theirs);
    foreign.push_back(theirs);
  }
  if (inputs.front().in_memory == nullptr && own.front().lists.empty() && !sheet.in_memory->samples.empty())
    log.warn(
        fmt::format("{} has no ids, so {} is joined to it by position", inputs.front().name, sheet.name));
  return false;
}

/// Adds a sheet's columns to the lists, each of which is a sheet of one column. A column that repeats a whole
/// list, as that of the ids may, adds nothing.
void lay_end_to_end(const Sheet& sheet, Index samples, std::map<std::string, Sheet>& lists) {
  for (const CellColumn& column : sheet.own_columns()) {
    const auto [found, is_new] = lists.try_emplace(column.name, Sheet{sheet.name, {column}});
    if (is_new) continue;
    CellColumn& list = found->second.columns.front();
    if (list.size() == samples && list.spellings() == column.spellings()) continue;
    found->second.name += " and " + sheet.name;
    CellColumn both(list.name, list.spellings());
    for (const std::string& label : column.spellings()) both.push_back(label);
    if (list.type == CellType::categories) both.type = list.type;
    list = std::move(both);
  }
}

void join_by_position(Log& log, std::span<Dataset> inputs, const Sheet& list) {
  const Index samples = sample_count(inputs);
  if (samples != list.rows()) {
    throw input_error("{}: there are {} for {}; give one label for each sample, and check --samples-in",
                      list.name, count_of(list.rows(), "label"), count_of(samples, "sample"));
  }
  Index first = 0;
  for (Dataset& input : inputs) {
    add_column(log, input, list, list.columns.front(), indices({first, first + input.values->rows()}));
    first += input.values->rows();
  }
}

}  // namespace

void choose_names_column(Dataset& input) {
  const Data* data = input.in_memory;
  const bool lacks_ids = data != nullptr ? has_bare_rows(data->samples, data->samples_name)
                                         : input.format == "csv" && input.samples.empty();
  if (!lacks_ids || !input.is_table || input.samples_in_columns || !input.id_column.empty()) return;
  const auto found = std::ranges::find_if(input.metadata, [&](const CellColumn& column) {
    return can_name_rows(column, data != nullptr && column.name == data->columns.front().name);
  });
  if (found != input.metadata.end()) input.names_column = found->name;
}

ListedSamples join_sheets(Log& log, std::span<Dataset> inputs, std::span<const Sheet> sheets) {
  ListedSamples listed;
  for (const Dataset& input : inputs) listed.emplace_back(input.values->rows());
  std::map<std::string, Sheet> lists;
  std::vector<const Sheet*> files;
  std::vector<TableIds> foreign;
  for (const Sheet& sheet : sheets) {
    if (sheet.in_memory == nullptr && !sheet.by_position) {
      files.push_back(&sheet);
    } else if (sheet.in_memory == nullptr || !join_data(log, inputs, sheet, listed, foreign)) {
      lay_end_to_end(sheet, sample_count(inputs), lists);
    }
  }
  for (const auto& named : lists) join_by_position(log, inputs, named.second);
  for (std::vector<bool>& marks : listed) {
    if (!lists.empty()) marks.assign(marks.size(), true);
  }
  for (const Sheet* sheet : files) {
    bool joined = false;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      joined = join_file(log, inputs[i], *sheet, listed[i]) || joined;
    if (!joined) throw no_match_error(inputs.front(), *sheet);
  }
  return listed;
}

void drop_unlisted_columns(Log& log, Pool& pool, const ListedSamples& listed) {
  std::vector<bool> sheets_decide;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const Dataset& input = pool.inputs[i];
    sheets_decide.push_back((input.format == "csv" || input.format == "soft") && input.samples_in_columns &&
                            std::ranges::count(listed[i], true) > 0);
  }
  std::vector<bool> kept;
  for (Index row = 0; row < pool.rows(); ++row) {
    const Pool::Origin from = pool.origin(row);
    kept.push_back(!sheets_decide[from.input] || listed[from.input][from.row]);
  }
  const std::vector<std::string> dropped = pool.keep_rows(kept, "not in --sheet");
  if (dropped.empty()) return;
  log.warn(fmt::format("{}: left out {} that no sheet names: {}", pool.name(),
                       count_of(std::ssize(dropped), "column"), quoted_list(dropped)));
}

}  // namespace mmdkit

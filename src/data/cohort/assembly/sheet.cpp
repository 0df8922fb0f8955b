#include "data/cohort/assembly/sheet.hpp"

#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/assembly/ids.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/pool.hpp"
#include "data/sources/cell_format.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// Finds the ids of an input's samples in a sheet. The sheet must outlive it.
class IdSearch {
 public:
  IdSearch(const Context& context, const Sheet& sheet, std::span<const std::string> ids)
      : work_(context), sheet_(sheet), numbers_(ids.size()) {
    for_each(std::ssize(ids),
             [&](Index i) { numbers_[i] = static_cast<std::int32_t>(distinct_.add(ids[i])); });
  }

  /// The sheet's column that holds the most of the ids, exactly or else nearly; the first of equals.
  const CellColumn& id_column() {
    NameSet forms;
    const CellColumn* best = &sheet_.columns.front();
    Index best_score = 0;
    for (const CellColumn& column : sheet_.columns) {
      if (best_score >= 2 * distinct_.size()) break;
      std::vector<std::int32_t> numbers = numbers_in(column);
      std::vector<bool> exact(distinct_.size());
      NameSet others;
      for_each(column.size(), [&](Index row) {
        if (numbers[row] == NameSet::absent) others.add(column.spelling(row));
        if (numbers[row] != NameSet::absent) exact[numbers[row]] = true;
      });
      Index score = 2 * std::ranges::count(exact, true);
      if (score + others.size() <= best_score) continue;
      if (others.size() > 0 && forms.size() == 0)
        for_each(distinct_.size(), [&](Index k) { forms.add(damaged_form(distinct_[k])); });
      for_each(others.size(), [&](Index k) { score += forms.contains(damaged_form(others[k])) ? 1 : 0; });
      if (score <= best_score) continue;
      best = &column;
      best_score = score;
      key_numbers_ = std::move(numbers);
    }
    return *best;
  }

  /// The row of each sample, or -1. Letter case may differ where that leaves no doubt.
  std::vector<Index> rows_by(const CellColumn& key) {
    row_of_.assign(distinct_.size(), -1);
    if (key_numbers_.empty()) key_numbers_ = numbers_in(key);
    for_each(key.size(), [&](Index row) {
      if (key.is_numeric() ? std::isnan(key.number(row)) : key[row].empty()) return;
      key_numbers_[row] == NameSet::absent ? spare_rows_.push_back(row)
                                           : take_row(key, key_numbers_[row], row);
    });
    if (std::ranges::count(row_of_, -1) == 0) spare_rows_.clear();
    if (!spare_rows_.empty()) take_in_any_case(key);
    std::vector<Index> rows(numbers_.size());
    std::ranges::transform(numbers_, rows.begin(), [&](Index number) { return row_of_[number]; });
    return rows;
  }

  /// After rows_by, some pairs of an id without a row and a spare id of the sheet that nearly match.
  std::vector<std::string> near_matches(const CellColumn& key) {
    NameIndex spare;
    for_each(std::ssize(spare_rows_),
             [&](Index k) { spare.add(damaged_form(key.spelling(spare_rows_[k])), spare_rows_[k]); });
    std::vector<std::string> pairs;
    for_each(spare_rows_.empty() ? 0 : distinct_.size(), [&](Index k) {
      if (row_of_[k] >= 0 || pairs.size() == 10) return;
      if (const std::vector<Index> near = spare.find_all(damaged_form(distinct_[k])); !near.empty())
        pairs.push_back(
            fmt::format("{} and {}", quoted_cell(distinct_[k]), quoted_cell(key.spelling(near.back()))));
    });
    return pairs;
  }

 private:
  template <typename Step>
  void for_each(Index count, const Step& step) {
    for (Index i = 0; i < count; ++i) {
      if (i % 4096 == 0) work_.update();
      step(i);
    }
  }

  std::vector<std::int32_t> numbers_in(const CellColumn& column) {
    std::vector<std::int32_t> numbers(column.size());
    for_each(column.size(), [&](Index row) {
      numbers[row] = static_cast<std::int32_t>(column.is_numeric() ? distinct_.find(column.spelling(row))
                                                                   : distinct_.find(column[row]));
    });
    return numbers;
  }

  /// Rows that repeat an id must agree.
  void take_row(const CellColumn& key, Index number, Index row) {
    Index& first = row_of_[number];
    if (first < 0) first = row;
    for (const CellColumn& column : sheet_.columns) {
      if (first == row || column.spelling(first) == column.spelling(row)) continue;
      throw input_error("{}: the id {} has two rows, which differ in column {}; keep one", sheet_.name,
                        quoted_cell(key.spelling(row)), quoted_cell(column.name));
    }
  }

  /// Gives spare rows to the ids without one, if each side has only one spelling in any letter case.
  void take_in_any_case(const CellColumn& key) {
    NameSet spellings;
    NameIndex in_sheet;
    for_each(std::ssize(spare_rows_), [&](Index k) {
      const std::string cell = key.spelling(spare_rows_[k]);
      if (spellings.insert(cell)) in_sheet.add(lower_case(cell), k);
    });
    NameIndex in_input;
    for_each(distinct_.size(), [&](Index k) {
      const std::string lower = lower_case(distinct_[k]);
      if (in_sheet.find(lower) >= 0) in_input.add(lower, k);
    });
    for_each(std::ssize(spare_rows_), [&](Index k) {
      const Index number = in_input.find(lower_case(key.spelling(spare_rows_[k])));
      const bool has_exact_row =
          number >= 0 && row_of_[number] >= 0 && key.spelling(row_of_[number]) == distinct_[number];
      if (number >= 0 && !has_exact_row) take_row(key, number, std::exchange(spare_rows_[k], -1));
    });
    std::erase(spare_rows_, -1);
  }

  LocalWork work_;
  const Sheet& sheet_;
  NameSet distinct_;
  /// Each sample's number among the distinct ids, and the row of each of those.
  std::vector<std::int32_t> numbers_;
  std::vector<Index> row_of_;
  /// The number of the id in each row of the sheet, once the column of ids is known.
  std::vector<std::int32_t> key_numbers_;
  /// The rows of the sheet that no id has taken.
  std::vector<Index> spare_rows_;
};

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

/// Marks the input's samples that the sheet has. Returns false if it has none. Without a `given_key`, the
/// sheet's column of ids is searched for.
bool join_by_id(const Context& context, Dataset& input, std::span<const std::string> ids, const Sheet& sheet,
                const CellColumn* given_key, std::vector<bool>& listed) {
  Log& log = *context.log;
  std::optional<IdSearch> search(std::in_place, context, sheet, ids);
  const CellColumn& key = given_key != nullptr ? *given_key : search->id_column();
  const std::vector<Index> rows = search->rows_by(key);
  const std::vector<std::string> near = search->near_matches(key);
  search.reset();
  std::vector<std::string> unlisted;
  for (Index sample = 0; sample < std::ssize(ids); ++sample) {
    if (rows[sample] < 0) unlisted.push_back(ids[sample]);
  }
  if (!key.name.empty() && unlisted.size() < ids.size() && std::ranges::count(unlisted, key.name) > 0) {
    throw input_error(
        "{}: its first line is that of the sample {}, and not a header; add a line that names the columns",
        sheet.name, quoted_cell(key.name));
  }
  if (!near.empty()) {
    throw input_error(
        "{}: sample ids nearly match those of {}, but not exactly: {}; R and spreadsheets change ids "
        "in this way, so make them the same in both files",
        input.name, sheet.name, join(near, ", "));
  }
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

bool join_by_pair(const Context& context, Dataset& input, IdPair pair, const Sheet& sheet,
                  std::vector<bool>& listed) {
  const CellColumn key(pair.other->name, pair.other->ids);
  return join_by_id(context, input, pair.own->ids, sheet, &key, listed);
}

/// Does what join_by_id does, for a sheet from a file. That always has ids, which may be the positions.
bool join_file(const Context& context, Dataset& input, const Sheet& sheet, std::vector<bool>& listed) {
  if (input.in_memory != nullptr) {
    const TableIds theirs = ids_of_sheet(sheet);
    const TableIds own = ids_of_input(input, theirs);
    if (const auto pair = matching_ids(own, theirs); pair && pair->own->kind == IdList::Kind::column)
      return join_by_pair(context, input, *pair, sheet, listed);
  }
  if (!input.samples.empty()) return join_by_id(context, input, input.samples, sheet, nullptr, listed);
  const CellColumn& key = sheet.columns.front();
  if (const CellColumn* shared = find_column(input, key.name))
    return join_by_id(context, input, shared->spellings(), sheet, &key, listed);
  std::vector<std::string> positions;
  for (Index row = 0; row < input.values->rows(); ++row) positions.push_back(std::to_string(row));
  // A sheet numbered from 1 would meet the positions, one row off.
  return std::ranges::count(IdSearch(context, sheet, positions).rows_by(key), -1) == 0 &&
         join_by_id(context, input, positions, sheet, &key, listed);
}

Index sample_count(std::span<const Dataset> inputs) {
  Index samples = 0;
  for (const Dataset& input : inputs) samples += input.values->rows();
  return samples;
}

/// Joins a caller's sheet by id, or returns false if it goes by position. `foreign` collects the ids of the
/// sheets that are as long as all inputs, and whose ids none of those has.
bool join_data(const Context& context, std::span<Dataset> inputs, const Sheet& sheet, ListedSamples& listed,
               std::vector<TableIds>& foreign) {
  const TableIds theirs = ids_of_sheet(sheet);
  if (theirs.lists.empty()) return false;
  std::vector<TableIds> own;
  for (const Dataset& input : inputs) own.push_back(ids_of_input(input, theirs));
  const std::vector<std::optional<IdPair>> pairs = choose_ids(own, theirs);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (const std::optional<IdPair>& pair = pairs[i])
      join_by_pair(context, inputs[i], *pair, sheet, listed[i]);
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
    context.log->warn(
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

ListedSamples join_all(const Context& context, std::span<Dataset> inputs, std::span<const Sheet> sheets) {
  ListedSamples listed;
  for (const Dataset& input : inputs) listed.emplace_back(input.values->rows());
  std::map<std::string, Sheet> lists;
  std::vector<const Sheet*> files;
  std::vector<TableIds> foreign;
  for (const Sheet& sheet : sheets) {
    if (sheet.in_memory == nullptr && !sheet.by_position) {
      files.push_back(&sheet);
    } else if (sheet.in_memory == nullptr || !join_data(context, inputs, sheet, listed, foreign)) {
      lay_end_to_end(sheet, sample_count(inputs), lists);
    }
  }
  for (const auto& named : lists) join_by_position(*context.log, inputs, named.second);
  for (std::vector<bool>& marks : listed) {
    if (!lists.empty()) marks.assign(marks.size(), true);
  }
  for (const Sheet* sheet : files) {
    bool joined = false;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      joined = join_file(context, inputs[i], *sheet, listed[i]) || joined;
    if (!joined) throw no_match_error(inputs.front(), *sheet);
  }
  return listed;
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

ListedSamples join_sheets(const Context& context, std::span<Dataset> inputs, std::span<const Sheet> sheets) {
  ListedSamples listed;
  context.comm.all_or_none([&] { listed = join_all(context, inputs, sheets); });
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

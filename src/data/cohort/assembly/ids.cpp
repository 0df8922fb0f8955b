#include "data/cohort/assembly/ids.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"

namespace mmdkit {
namespace {

using IdKind = IdList::Kind;

/// So many of its first rows tell what kind of column it is.
constexpr Index telling_ids = 1000;

NameSet distinct_ids(const IdList& list) {
  NameSet ids;
  for (const std::string& id : list.ids) {
    if (!id.empty()) ids.add(id);
  }
  return ids;
}

bool are_whole_numbers(std::span<const std::string> ids) {
  return std::ranges::all_of(ids, [](const std::string& id) { return id.empty() || is_integer(id); });
}

bool hardly_repeat(std::span<const std::string> ids) {
  ids = ids.first(std::min<std::size_t>(ids.size(), telling_ids));
  return 4 * NameSet(ids).size() > 3 * std::ssize(ids);
}

bool never_repeat(std::span<const std::string> ids) {
  const NameSet distinct(ids);
  return distinct.size() == std::ssize(ids) && !distinct.contains("");
}

bool is_named_like_key(std::string_view name) {
  const NameHint hint = hint_of(name);
  return hint == NameHint::key || hint == NameHint::specimen || hint == NameHint::subject;
}

bool are_keys(const IdList& one, const IdList& two) {
  return !one.name.empty() && name_key(one.name) == name_key(two.name) && are_shared_keys(one.ids, two.ids);
}

/// How two lists overlap, in distinct ids. Near matches count where there is no exact one, so that joining
/// can go on to show them.
struct IdOverlap {
  IdOverlap(const IdList& one, const IdList& two) {
    const NameSet first = distinct_ids(one);
    const NameSet second = distinct_ids(two);
    own = first.size();
    other = second.size();
    for (Index k = 0; k < own; ++k) common += second.contains(first[k]) ? 1 : 0;
    if (common > 0) return;
    NameSet forms;
    for (Index k = 0; k < other; ++k) forms.add(damaged_form(second[k]));
    for (Index k = 0; k < own; ++k) common += forms.contains(damaged_form(first[k])) ? 1 : 0;
  }

  Index own = 0;
  Index other = 0;
  Index common = 0;
};

/// Row numbers that are left over from another table overlap any small numbers, so they count as ids beside
/// anything but names only if one list holds all of the other.
bool needs_all_ids(const IdList& own, const IdList& other) {
  return own.kind == IdKind::numbering || other.kind == IdKind::numbering ||
         (own.kind == IdKind::column && other.kind == IdKind::names && other.is_bare);
}

/// How many ids join the lists; 0 if they do not describe the same samples.
Index agreement(const IdList& own, const IdList& other) {
  const auto is_one_of_each = [&](IdKind one, IdKind two) {
    return std::minmax(own.kind, other.kind) == std::minmax(one, two);
  };
  if (is_one_of_each(IdKind::column, IdKind::numbering)) return 0;
  // Two columns of numbers may count different things, such as patients and visits.
  if (is_one_of_each(IdKind::column, IdKind::column) && name_key(own.name) != name_key(other.name) &&
      are_whole_numbers(own.ids))
    return 0;
  const IdOverlap overlap(own, other);
  const Index fewer = std::min(overlap.own, overlap.other);
  if (needs_all_ids(own, other)) return overlap.common == fewer ? fewer : 0;
  if (are_keys(own, other)) return overlap.common;
  const bool are_declared =
      is_one_of_each(IdKind::names, IdKind::names) || (own.is_id_like && !own.is_bare && !other.is_bare);
  if (are_declared && other.is_id_like) return overlap.common;
  return 4 * overlap.common >= 3 * (other.is_id_like ? fewer : overlap.own) ? overlap.common : 0;
}

/// Whether bare numbers tell nothing but positions: they count up one by one, or are all of 0 to n - 1.
bool are_positions(const IdList& list) {
  const double first = CellFormat().number(list.ids.front()).value_or(0.0);
  const NameSet ids = distinct_ids(list);
  bool count_up = true;
  bool are_all = true;
  for (Index row = 0; row < std::ssize(list.ids); ++row) {
    count_up = count_up && list.ids[row] == number_cell(first + static_cast<double>(row));
    are_all = are_all && ids.contains(std::to_string(row));
  }
  return count_up || are_all;
}

/// Throws if two tables without matching lists both have ids.
void require_side_without_ids(const TableIds& input, const TableIds& other) {
  for (const IdList& own : input.lists) {
    for (const IdList& theirs : other.lists) {
      if (!(own.is_id_like || own.kind == IdKind::names) || !theirs.is_id_like) continue;
      const bool both_have_ids =
          (own.kind == IdKind::names && theirs.kind == IdKind::names) || (!own.is_bare && !theirs.is_bare);
      const bool is_doubtful = needs_all_ids(own, theirs) && theirs.kind == IdKind::names && theirs.is_bare &&
                               !are_positions(theirs) && IdOverlap(own, theirs).common > 0;
      if (!both_have_ids && !is_doubtful) continue;
      throw input_error(
          "{}: its ids, such as {}, {} those of {}, such as {}; correct them, check --id and --samples-in, "
          "or "
          "give the values without ids to pair them by position",
          other.name, quoted_list(theirs.ids, 3), both_have_ids ? "are not" : "are only in part", input.name,
          quoted_list(own.ids, 3));
    }
  }
}

/// Whether the ids of the inputs, end to end, are those of the other table. They may then repeat.
bool are_in_step(std::span<const std::optional<IdPair>> pairs) {
  if (!std::ranges::all_of(pairs, &std::optional<IdPair>::has_value)) return false;
  std::span rest(pairs.front()->other->ids);
  for (const std::optional<IdPair>& pair : pairs) {
    const std::vector<std::string>& ids = pair->own->ids;
    if (ids.size() > rest.size() || !std::ranges::equal(ids, rest.first(ids.size()))) return false;
    rest = rest.subspan(ids.size());
  }
  return rest.empty();
}

/// Whether two inputs have a row number in common, which then stands for two samples.
bool share_row_numbers(std::span<const std::optional<IdPair>> pairs) {
  NameSet seen;
  for (const std::optional<IdPair>& pair : pairs) {
    if (!pair || !pair->own->is_bare) continue;
    const NameSet own = distinct_ids(*pair->own);
    for (Index k = 0; k < own.size(); ++k) {
      if (!seen.insert(own[k])) return true;
    }
  }
  return false;
}

}  // namespace

Index row_count(const Data& data) {
  const auto rows = [&]<typename T>(const T& matrix) -> Index {
    if constexpr (std::is_same_v<T, std::monostate>) {
      return data.columns.empty() ? 0 : length_of(data.columns.front());
    } else {
      return matrix.rows;
    }
  };
  return std::visit(rows, data.matrix);
}

bool has_bare_rows(std::span<const std::string> samples, const std::string& samples_name) {
  return (samples_name.empty() || hint_of(samples_name) == NameHint::counter) && are_whole_numbers(samples);
}

bool can_name_rows(const CellColumn& column, bool is_leading) {
  if (!is_named_like_key(column.name) && (!is_leading || column.is_numeric())) return false;
  const std::vector<std::string> cells = column.spellings();
  const auto is_number = [](const std::string& cell) { return CellFormat().number(cell).has_value(); };
  return (are_whole_numbers(cells) || !std::ranges::all_of(cells, is_number)) && never_repeat(cells);
}

bool are_shared_keys(std::span<const std::string> one, std::span<const std::string> two) {
  if (!are_whole_numbers(one) || !never_repeat(one) || !never_repeat(two)) return false;
  const NameSet first(one);
  const Index common = std::ranges::count_if(two, [&](std::string_view id) { return first.contains(id); });
  return 2 * common >= std::min(std::ssize(one), std::ssize(two));
}

TableIds::TableIds(std::string table_name, std::span<const std::string> samples,
                   const std::string& samples_name)
    : name(std::move(table_name)) {
  if (samples.empty()) return;
  lists.push_back({IdKind::names,
                   samples_name,
                   {samples.begin(), samples.end()},
                   has_bare_rows(samples, samples_name),
                   hardly_repeat(samples)});
}

void TableIds::add_columns(std::span<const CellColumn> columns, const TableIds* other) {
  for (const CellColumn& column : columns) {
    const NameHint hint = hint_of(column.name);
    const bool is_named_so = is_named_like_key(column.name);
    const bool is_shared = other != nullptr && std::ranges::any_of(other->lists, [&](const IdList& list) {
                             return !list.name.empty() && name_key(list.name) == name_key(column.name) &&
                                    (list.is_id_like || list.kind == IdKind::names || never_repeat(list.ids));
                           });
    if (other != nullptr && column.is_numeric() && !is_named_so && !is_shared) continue;
    const std::vector<std::string> first =
        column.take(indices({0, std::min<Index>(column.size(), telling_ids)})).spellings();
    const bool are_whole = are_whole_numbers(first);
    if (column.is_numeric() && !are_whole) continue;
    const bool is_id_like = hardly_repeat(first) && (!are_whole || is_named_so || hint == NameHint::counter);
    if (other != nullptr && !is_id_like && !is_shared) continue;
    lists.push_back({IdKind::column, column.name, column.spellings(), are_whole && !is_named_so, is_id_like});
  }
}

void TableIds::add_data(const Data& data, const TableIds* other) {
  if (!data.samples.empty() && (lists.empty() || lists.front().ids != data.samples))
    lists.push_back(TableIds(name, data.samples, data.samples_name).lists.front());
  const std::size_t before = lists.size();
  // The one column of a sheet holds its labels, even if each is different.
  if (other != nullptr || data.columns.size() > 1) {
    for (const DataColumn& column : data.columns) add_columns(std::array{cells_of(column)}, other);
  }
  if (!data.is_numbered || !data.samples.empty()) return;
  IdList numbering{.kind = IdKind::numbering, .is_bare = true};
  const Index rows = row_count(data);
  for (Index row = 0; row < rows; ++row) numbering.ids.push_back(std::to_string(row));
  const auto unlikely = std::stable_partition(lists.begin() + static_cast<Index>(before), lists.end(),
                                              std::mem_fn(&IdList::is_id_like));
  lists.insert(unlikely, std::move(numbering));
}

std::optional<IdPair> matching_ids(const TableIds& own, const TableIds& other) {
  // Real ids come first, then shared keys, then bare numbers, and last the positions on both sides.
  std::pair<int, Index> best_score{0, 0};
  std::optional<IdPair> best;
  for (const IdList& one : own.lists) {
    for (const IdList& two : other.lists) {
      const bool are_names = one.kind == IdKind::names && two.kind == IdKind::names;
      const bool are_numberings = one.kind == IdKind::numbering && two.kind == IdKind::numbering;
      const int rank = !one.is_bare && !two.is_bare ? 4 : are_keys(one, two) ? 3 : are_numberings ? 1 : 2;
      if (rank < best_score.first) continue;
      const Index count = one.ids == two.ids ? std::ssize(one.ids) : agreement(one, two);
      if (count > 0 && are_names && rank == 4) return IdPair{&one, &two};
      if (count == 0 || std::pair(rank, count) <= best_score) continue;
      best_score = {rank, count};
      best = {&one, &two};
    }
  }
  return best;
}

std::vector<std::optional<IdPair>> choose_ids(std::span<const TableIds> inputs, const TableIds& other) {
  std::vector<std::optional<IdPair>> pairs;
  for (const TableIds& input : inputs) pairs.push_back(matching_ids(input, other));
  const auto joining = std::ranges::find_if(pairs, [](const std::optional<IdPair>& pair) {
    return pair && (pair->own->kind != IdKind::numbering || pair->other->kind != IdKind::numbering);
  });
  if (joining == pairs.end()) {
    for (const TableIds& input : inputs) require_side_without_ids(input, other);
    return {};
  }
  if (are_in_step(pairs)) return {};
  if (!share_row_numbers(pairs)) return pairs;
  if ((*joining)->other->kind == IdKind::numbering) return {};
  throw input_error(
      "{}: its ids are numbers that stand for a row in each of several inputs; give the samples distinct "
      "ids, or give the values without ids to pair them by position",
      other.name);
}

void require_same_order(const std::string& input, TableIds one, TableIds two) {
  for (TableIds* table : {&one, &two})
    std::erase_if(table->lists,
                  [](const IdList& list) { return !list.is_id_like && list.kind == IdKind::names; });
  const std::optional<IdPair> pair = matching_ids(one, two);
  if (!pair || !hardly_repeat(pair->own->ids) || pair->own->ids.size() != pair->other->ids.size()) return;
  const auto [own, other] = std::ranges::mismatch(pair->own->ids, pair->other->ids);
  if (own == pair->own->ids.end()) return;
  throw input_error(
      "{} and {} go with {} by position, since it lacks their ids, but one has {} where the other has {}; "
      "give it those ids, or put both in its order",
      one.name, two.name, input, quoted_cell(*own), quoted_cell(*other));
}

}  // namespace mmdkit

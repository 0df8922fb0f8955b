// Which columns are features.

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/assembly/features.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/roles.hpp"
#include "data/columns/amounts.hpp"
#include "data/columns/dates.hpp"
#include "data/sources/sparse_rows.hpp"

namespace mmdkit {
namespace {

/// Fewer rows than these could show a counter, or a copy of the groups, by chance.
constexpr Index telling_rows = 8;
/// A column with more levels would outnumber all other features.
constexpr Index most_levels = 200;

template <typename Test>
bool all_numbers(const CellColumn& column, Test test) {
  for (Index row = 0; row < column.size(); ++row) {
    if (!std::isnan(column.number(row)) && !test(column.number(row))) return false;
  }
  return true;
}

/// Whether each number is one more than the last, or starts the count again.
bool counts_up(const CellColumn& column) {
  for (Index row = 1; row < column.size(); ++row) {
    const double number = column.number(row);
    if (number != column.number(row - 1) + 1.0 && number != column.number(0)) return false;
  }
  return true;
}

/// Whether a column's numbers fit what its name says. A "donor" of 0 and 1 is a truth value, and an "index"
/// of fractions a measurement.
bool fits_hint(const CellColumn& column, NameHint hint) {
  if (hint == NameHint::label || hint == NameHint::metadata) return true;
  if (hint == NameHint::subject && all_numbers(column, [](double x) { return x == 0.0 || x == 1.0; }))
    return false;
  return hint != NameHint::none && all_numbers(column, [](double x) { return x == std::floor(x); });
}

/// Adds to the roles of a request's choices. A column keeps the first that it gets.
class RoleList {
 public:
  explicit RoleList(const CohortRequest& request) : roles_(request.choices->roles) {
    for (const ColumnRole& role : roles_) columns_.add(role.column);
  }

  [[nodiscard]] bool has(const std::string& column) const { return columns_.contains(column); }
  void add(ColumnRole role) {
    if (columns_.insert(role.column)) roles_.push_back(std::move(role));
  }

 private:
  std::vector<ColumnRole>& roles_;
  NameSet columns_;
};

/// The test of whether an option makes a column a feature.
auto asked_features(const CohortRequest& request, std::span<const std::string> listed) {
  std::vector<std::string> named = typed_columns(request);
  if (!request.column.empty()) named.push_back(request.column);
  return [named = NameFinder(named), listed = NameSet(listed)](const std::string& name) {
    return named.has(name) || listed.contains(name);
  };
}

/// Collective. The names of one input's features that are no measurements.
void find_other_numbers(const Context& context, const Dataset& input, const CohortRequest& request,
                        std::span<const std::string> listed, std::vector<std::string>& found) {
  const Index width = input.values->columns();
  if (is_sparse(*input.values) || (input.features.empty() && !input.is_table)) return;
  const Index rows = input.values->rows() < telling_rows ? 0 : telling_rows;
  const Matrix first =
      width > most_measurements ? Matrix() : fetch_rows(context.comm, *input.values, indices({0, rows}));
  const auto is_asked = asked_features(request, listed);
  RoleList roles(request);
  for (Index j = 0; j < width; ++j) {
    const std::string name = name_at(input.features, j);
    if ((!is_near_an_end(j, width) && !name.starts_with("Metadata_")) || is_asked(name)) continue;
    bool may_count = first.rows() > 0 || (width > most_measurements && j == 0 && rows > 0);
    bool may_be_dates = first.rows() > 0;
    for (Index i = 0; i < first.rows(); ++i) {
      may_count = may_count && first(i, j) == std::floor(first(0, j)) + static_cast<double>(i);
      may_be_dates = may_be_dates && read_compact_date(first(i, j));
    }
    const NameHint hint = hint_of(name);
    if (hint == NameHint::none && !may_count && !may_be_dates) continue;
    const CellColumn column = feature_as_column(context.comm, input, j);
    if (fits_hint(column, hint)) {
      found.push_back(name);
    } else if (may_count && counts_up(column) && column.number(1) > column.number(0)) {
      found.push_back(name);
      roles.add({name, Role::id, "it counts the rows"});
    } else if (may_be_dates &&
               all_numbers(column, [](double x) { return read_compact_date(x).has_value(); })) {
      found.push_back(name);
      roles.add({name, Role::metadata, "it holds dates"});
    }
  }
}

/// Whether most of a column's first cells, missing ones aside, pass the test.
template <typename Test>
bool mostly(const CellColumn& column, const ReadOptions& options, Test test) {
  constexpr Index enough = 64;
  Index seen = 0;
  Index passed = 0;
  for (Index row = 0; row < column.size() && seen < enough; ++row) {
    const std::string cell = column.spelling(row);
    if (!is_level(column, cell, options)) continue;
    ++seen;
    passed += test(cell) ? 1 : 0;
  }
  return 2 * passed > seen;
}

bool is_amount(const std::string& cell) {
  const Amount amount = split_amount(cell);
  return (!amount.unit.empty() || amount.negative) &&
         (CellFormat{'.', true}.number(amount.digits) || CellFormat{',', true}.number(amount.digits));
}

bool is_date(const std::string& cell) {
  const DateReadings date = read_date(cell);
  return date.day_first || date.month_first;
}

/// The role that a column's name gives it, if any. A key of few levels, like the ids of five stores, is a
/// category, and so is a batch where nothing is tested within batches.
std::optional<ColumnRole> role_by_name(const std::string& name, const Factor* column,
                                       const CohortRequest& request) {
  switch (hint_of(name)) {
    case NameHint::none:
      return {};
    case NameHint::label:
      return ColumnRole{name, Role::label, "it is named like a label"};
    case NameHint::metadata:
      return ColumnRole{name, Role::metadata, "it is named like metadata"};
    case NameHint::batch:
      if (!request.is_for_test && column != nullptr) return {};
      return ColumnRole{name, Role::batch, "it is named like a batch"};
    case NameHint::key:
      if (column != nullptr && column->levels.size() <= std::min<std::size_t>(50, column->codes.size() / 4))
        return {};
      break;
    case NameHint::subject:
      if (column != nullptr && holds_answers(*column)) return {};
      break;
    default:
      break;
  }
  return ColumnRole{name, Role::id, "it is named like an id"};
}

Error copy_error(const Pool& pool, const std::string& column, std::string_view type) {
  return input_error(
      "{}: column {} has one value in each group, so it tells them apart whatever the others hold; if it "
      "describes "
      "the groups, give --ignore {}, and if it is to be compared, --type {}",
      pool.name(), quoted_cell(column), shell_word(column), shell_word(fmt::format("{}={}", column, type)));
}

bool could_show_copies(const Pool& pool) {
  const Index groups = std::ssize(pool.groups.levels);
  return groups > 1 && 2 * pool.rows() >= telling_rows * groups;
}

/// Whether whole numbers run as those of animals do in a list of their cells: each stands in one run of rows,
/// and so in one group.
bool numbers_subjects(MatrixView column, const Factor& groups) {
  std::unordered_set<double> seen;
  Factor runs;
  for (Index i = 0; i < column.rows; ++i) {
    const bool is_new = i == 0 || column(i, 0) != column(i - 1, 0);
    if (is_new && (column(i, 0) != std::floor(column(i, 0)) || !seen.insert(column(i, 0)).second))
      return false;
    runs.codes.push_back(std::ssize(seen) - 1);
  }
  runs.levels.resize(seen.size());
  return is_nested_like_subjects(runs, groups);
}

/// Why a column of text is no category of the samples, or nothing. `column` is null unless its cells recur.
std::string reason_against(const Pool& pool, const std::string& name, const Factor* column,
                           const ReadOptions& options) {
  const std::vector<const CellColumn*> cells = pool.metadata.find_as_typed(name);
  if (std::ranges::count(cells, nullptr) > 0) return "not every input has it as text";
  if (mostly(*cells.front(), options, is_date)) return "it holds dates";
  if (column == nullptr) return "its cells are all alike, or hardly recur";
  if (std::ssize(column->levels) > most_levels) return fmt::format("it has over {} levels", most_levels);
  const Crossing counts(*column, *column);
  return 2 * std::ranges::count(counts.rows_in, 1) > counts.rows ? "its cells hardly recur" : "";
}

}  // namespace

std::vector<std::string> set_numbers_aside(const Context& context, std::span<Dataset> inputs,
                                           const CohortRequest& request,
                                           std::span<const std::string> listed) {
  std::vector<std::string> names;
  for (const Dataset& input : inputs) find_other_numbers(context, input, request, listed, names);
  // A table with nothing else to compare is about these columns.
  const auto is_emptied = [&](const Dataset& input) {
    return input.values->columns() > 0 && input.values->columns() <= std::ssize(names) &&
           std::ranges::all_of(
               input.features,
               [&](const std::string& name) { return std::ranges::count(names, name) > 0; }) &&
           spare_columns(input, metadata_columns(request, {})).empty();
  };
  if (std::ranges::any_of(inputs, is_emptied)) {
    request.choices->roles.clear();
    return {};
  }
  for (Dataset& input : inputs) move_to_metadata(context.comm, input, names);
  return names;
}

void offer_ids_as_subjects(Dataset& input, const CohortRequest& request) {
  const std::string& name = input.names_column;
  if (name.empty() || input.samples.empty() || find_column(input, name) != nullptr) return;
  if (request.read.id.empty() && is_integer(input.samples.front()))
    RoleList(request).add({name, Role::id, "it names the rows"});
  if (!heeds_subjects(request)) return;
  // If many ids repeat, then so do some of the first.
  const bool has_any_case = is_named_like_subject(name);
  NameSet first;
  for (const std::string& id :
       std::span(input.samples).first(std::min<std::size_t>(1024, input.samples.size())))
    first.insert(has_any_case ? lower_case(id) : id);
  const auto is_early = [&](const std::string& id) {
    return has_any_case ? first.contains(lower_case(id)) : first.contains(id);
  };
  if ((is_named_like_subject(name) && request.inputs.size() > 1) ||
      std::ranges::count_if(input.samples, is_early) > first.size())
    input.metadata.emplace_back(name, input.samples);
}

void choose_numbers(LocalWork& work, std::span<const Dataset> inputs, SpareColumns& spare,
                    CohortRequest& request) {
  const auto asks_for = asked_features(request, spare.listed);
  const ColumnFinder metadata(inputs);
  RoleList roles(request);
  std::erase_if(spare.names, [&](const std::string& name) {
    work.update();
    bool is_truth = true;
    bool is_number = false;
    const bool is_asked = asks_for(name);
    const std::vector<const CellColumn*> columns = metadata.find_as_typed(name);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const CellColumn* column = columns[i];
      if (column == nullptr) continue;
      is_truth = is_truth && holds_truth_values(*column);
      is_number = is_number || (column->type == CellType::text &&
                                mostly(*column, request.read, [&](const std::string& cell) {
                                  return is_amount(cell) || (is_asked && inputs[i].cell_format.number(cell));
                                }));
    }
    const NameHint hint = hint_of(name);
    const bool may_be_feature = (is_truth ? spare.takes_categories : spare.takes_amounts) &&
                                (hint == NameHint::none || hint == NameHint::subject);
    if (!(is_truth || is_number) || !(is_asked || may_be_feature)) return false;
    request.types.push_back(name + "=number");
    roles.add({name, Role::feature, is_truth ? "it holds truth values" : "it holds amounts"});
    return true;
  });
  const NameSet left(spare.names);
  NameSet categories;
  for (const std::string& name : spare.listed) {
    if (left.contains(name) && categories.insert(name)) request.categorical.push_back(name);
  }
  std::erase_if(spare.names, [&](const std::string& name) { return categories.contains(name); });
}

void choose_categories(LocalWork& work, Log& log, const Pool& pool, std::span<const Factor> columns,
                       const SpareColumns& spare, CohortRequest& request) {
  std::unordered_map<std::string_view, const Factor*> factors;
  for (const Factor& column : columns) factors.emplace(column.column, &column);
  RoleList roles(request);
  for (const std::string& name : spare.names) {
    work.update();
    const Factor* column = factors[name];
    const auto leave_out = [&](ColumnRole role) {
      roles.add(std::move(role));
      request.ignore.push_back(name);
    };
    const std::optional<ColumnRole> named = role_by_name(name, column, request);
    if (roles.has(name) || named) {
      leave_out(named.value_or(ColumnRole{name}));
    } else if (!spare.takes_categories || !spare.listed.empty()) {
      leave_out({name, Role::metadata,
                 spare.listed.empty() ? "it describes the samples" : "it is not among the listed features"});
    } else if (const std::string reason = reason_against(pool, name, column, request.read);
               column == nullptr || !reason.empty()) {
      leave_out({name, Role::metadata, reason});
    } else {
      const Factor levels = category_levels(*column, request);
      const Crossing crossing(levels, pool.groups);
      const bool is_nested = could_show_copies(pool) && crossing.is_nested_beyond_chance();
      if (could_show_copies(pool) && levels.levels.size() > 1 &&
          Crossing(pool.groups, levels).mixed_rows == 0 && hint_of(name) == NameHint::none)
        throw copy_error(pool, name, "category");
      if (!is_nested) {
        request.categorical.push_back(name);
        roles.add({name, Role::feature, "it holds categories"});
        continue;
      }
      roles.add({name, Role::metadata, "each of its levels lies in one group"});
      log.warn(fmt::format(
          "{}: each level of column {} lies in one group, so it would tell the groups apart by itself, "
          "and is no feature; if that is the question, give --type {}",
          pool.name(), quoted_cell(name), shell_word(name + "=category")));
    }
  }
}

void refuse_copied_groups(const Context& context, const Pool& pool, Index indicators,
                          const CohortRequest& request) {
  const Index numbers = pool.values->columns() - indicators;
  if (!could_show_copies(pool) || numbers == 0 ||
      have_one_stem(std::span(pool.features()).first(pool.features().empty() ? 0 : numbers)))
    return;
  // The first two rows and the last of each group rule out nearly every feature, and only the others are read
  // whole.
  std::vector<Index> ends;
  for (Index level = 0; level < std::ssize(pool.groups.levels); ++level) {
    const Range rows = pool.groups.rows_of(level);
    if (!rows.empty() && ends.size() < 96)
      ends.insert(ends.end(), {rows.begin, std::min(rows.begin + 1, rows.end - 1), rows.end - 1});
  }
  const Matrix at_ends = fetch_rows(context.comm, *pool.values, ends);
  const auto copies = [&](MatrixView values, Index j, const auto& group_of) {
    bool varies = false;
    for (Index i = 1; i < values.rows; ++i) {
      if (values(i, j) == values(i - 1, j)) continue;
      if (group_of(i) == group_of(i - 1)) return false;
      varies = true;
    }
    return varies;
  };
  const auto may_number_subjects = [&](Index j) {
    std::unordered_set<double> seen;
    bool repeats = false;
    for (Index i = 0; i < at_ends.rows(); i += 3) {
      seen.insert({at_ends(i, j), at_ends(i + 2, j)});
      repeats = repeats || at_ends(i, j) == at_ends(i + 1, j);
    }
    return heeds_subjects(request) && repeats && 2 * std::ssize(seen) > at_ends.rows();
  };
  const NameFinder typed(typed_columns(request));
  std::vector<std::string> found;
  for (Index j = 0; j < numbers; ++j) {
    if (!copies(at_ends.view(), j, [](Index i) { return i / 3; }) && !may_number_subjects(j)) continue;
    Matrix column(pool.rows(), 1);
    fetch_rows(context.comm, *pool.values, indices({0, pool.rows()}), {j, j + 1}, column.view());
    const std::string& name = pool.features()[j];
    if (copies(column.view(), 0, [&](Index i) { return pool.groups.codes[i]; })) found.push_back(name);
    if (numbers > 1 && heeds_subjects(request) && !typed.has(name) &&
        numbers_subjects(column.view(), pool.groups)) {
      throw input_error(
          "{}: each number in column {} stands in one run of rows of one group, as those of subjects do; if "
          "the rows of a run are replicates, give --subject {}, and if it is a measurement, --type {}",
          pool.name(), quoted_cell(name), shell_word(name), shell_word(name + "=number"));
    }
  }
  // Where every feature is such, no other reading is left.
  if (std::ssize(found) == pool.values->columns()) return;
  const RoleList chosen(request);
  for (const std::string& name : found) {
    if (chosen.has(name) || !typed.has(name)) throw copy_error(pool, name, "number");
  }
}

}  // namespace mmdkit

#include "data/cohort/design_columns.hpp"

#include <cmath>
#include <unordered_set>

#include "base/text.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/naming.hpp"
#include "data/columns/dates.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

/// The levels as numbers, or nothing unless all are numbers.
std::vector<double> level_numbers(const Factor& column) {
  std::vector<double> numbers;
  for (const std::string& level : column.levels) {
    const std::optional<double> number = CellFormat().number(level);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

bool holds_answers(const Factor& column) {
  constexpr std::array<std::string_view, 8> answers{"0", "1", "no", "yes", "n", "y", "false", "true"};
  return std::ranges::all_of(column.levels, [&](const std::string& level) {
    return std::ranges::count(answers, lower_case(level)) > 0;
  });
}

bool holds_fractions(const Factor& column) {
  return std::ranges::any_of(level_numbers(column),
                             [](double number) { return number != std::floor(number); });
}

bool holds_quantities(const Factor& column) {
  return !level_numbers(column).empty() || std::ranges::all_of(column.levels, [](const std::string& level) {
    const DateReadings date = read_date(level);
    return date.day_first || date.month_first;
  });
}

bool is_measurement(const Factor& column) {
  const std::vector<double> numbers = level_numbers(column);
  if (numbers.empty()) return false;
  const Index count = std::ssize(numbers);
  if (holds_fractions(column)) return count > 10 || 3 * count > std::ssize(column.codes);
  // Codes count up from 0 or 1.
  const auto [least, most] = std::ranges::minmax(numbers);
  return count > 10 && (least < 0.0 || least > 1.0 || most > 1.5 * static_cast<double>(count));
}

Crossing::Crossing(const Factor& column, const Factor& groups)
    : rows_in(groups.levels.size()), units_in(groups.levels.size()) {
  struct Level {
    Index rows = 0;
    Index first_group = -1;
    bool is_mixed = false;
  };
  std::vector<Level> levels(column.levels.size());
  // The units other than the first of each level.
  std::unordered_set<Index> further;
  for (Index row = 0; row < std::ssize(column.codes); ++row) {
    const Index code = column.codes[row];
    const Index group = groups.codes[row];
    if (code < 0 || group < 0) continue;
    Level& level = levels[code];
    if (level.rows++ == 0) level.first_group = group;
    level.is_mixed = level.is_mixed || group != level.first_group;
    if (group == level.first_group ? level.rows == 1
                                   : further.insert(code * std::ssize(rows_in) + group).second)
      ++units_in[group];
    ++rows_in[group];
    ++rows;
  }
  for (const Level& level : levels) mixed_rows += level.is_mixed ? level.rows : 0;
  units = std::reduce(units_in.begin(), units_in.end());
}

bool Crossing::is_nested_beyond_chance() const {
  // The chance is that of each further row of a level falling in the group of its first.
  double log_chance = 0.0;
  for (std::size_t group = 0; group < rows_in.size(); ++group) {
    const auto own = static_cast<double>(rows_in[group]);
    if (own > 0.0)
      log_chance += (own - static_cast<double>(units_in[group])) * std::log(own / static_cast<double>(rows));
  }
  return mixed_rows == 0 && log_chance < std::log(0.01);
}

bool Crossing::has_units(Index fewest) const {
  const auto groups = std::ranges::count_if(units_in, [&](Index count) { return count >= fewest; });
  return groups >= 2 && 2 * groups >= std::ssize(units_in);
}

bool is_nested_like_subjects(const Factor& column, const Factor& groups) {
  const Crossing crossing(column, groups);
  return 2 * crossing.rows >= std::ssize(groups.codes) && crossing.has_units(3) &&
         3 * (crossing.rows - crossing.units) >= crossing.rows && crossing.is_nested_beyond_chance();
}

std::vector<Factor> metadata_factors(const Pool& pool, const ReadOptions& options) {
  std::vector<Factor> factors;
  for (const CellColumn& column : pool.inputs.front().metadata) {
    const std::vector<const CellColumn*> sources = pool.metadata.find_as_typed(column.name);
    if (std::ranges::count(sources, nullptr) > 0) continue;
    // Millions of barcodes are passed over without becoming levels first.
    if (sources.size() == 1 && column.size() > few_rows && !is_named_like_design(column.name) &&
        !has_repeats(column))
      continue;
    Factor factor = pooled_factor(pool, column.name, sources, options);
    if (!options.as_is && is_named_like_design(column.name)) factor = in_any_case(std::move(factor));
    // Ids and measurements would take as much memory again as the metadata do.
    const bool has_gaps = std::find(factor.codes.begin(), factor.codes.end(), -1) != factor.codes.end();
    if (std::ssize(factor.levels) > (has_gaps ? 0 : 1) && 10 * std::ssize(factor.levels) <= 9 * pool.rows())
      factors.push_back(std::move(factor));
  }
  return factors;
}

bool has_matched_groups(const Pool& pool) {
  std::vector<Factor> columns = metadata_factors(pool, {});
  // Ids that start alike may just number the rows.
  if (std::ranges::all_of(pool.inputs, &Dataset::names_samples) &&
      pool.sample_name(0) != pool.sample_name(pool.groups.rows_of(0).end)) {
    std::vector<CellColumn> ids(pool.inputs.size());
    std::vector<const CellColumn*> sources;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      for (Index row = 0; row < pool.input_size(i); ++row) ids[i].push_back(pool.inputs[i].sample_name(row));
      sources.push_back(&ids[i]);
    }
    columns.push_back(pooled_factor(pool, "", sources, {}));
  }
  return std::ranges::any_of(columns, [&](const Factor& column) {
    const Crossing crossing(column, pool.groups);
    const bool is_mixed = crossing.rows > 0 && 4 * crossing.mixed_rows >= 3 * pool.rows();
    return is_mixed && (is_named_like_subject(column.column) || 4 * std::ssize(column.levels) >= pool.rows());
  });
}

}  // namespace mmdkit

#include "data/cohort/design_columns.hpp"

#include <fmt/core.h>

#include <cmath>
#include <unordered_set>

#include "base/text.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "data/columns/dates.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

/// Whether the name is one of the words, alone or as in "donor_id".
bool is_named(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string key = name_key(name);
  return std::ranges::any_of(words, [&](std::string_view word) {
    constexpr std::array<std::string_view, 8> endings{"", "s", "id", "no", "num", "number", "name", "code"};
    return key.starts_with(word) &&
           std::ranges::count(endings, std::string_view(key).substr(word.size())) > 0;
  });
}

/// True for the name of something that one subject may give several of, or have in common with others.
bool is_named_like_specimen(std::string_view name) {
  return is_named(name,
                  {"sample", "biosample", "specimen", "biopsy", "library", "origident", "litter", "cage"});
}

/// Cell types within a lineage, or stages within a disease, lie in one group each and are no replicates.
bool is_named_like_kind(std::string_view name) {
  const std::string key = name_key(name);
  const auto holds = [&](std::string_view word) { return key.find(word) != std::string::npos; };
  constexpr std::array words{"type",  "class", "cluster", "leiden", "louvain",
                             "annot", "stage", "grade",   "categor"};
  return is_named_like_class(name) || std::ranges::any_of(words, holds);
}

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

/// Whether two groups, and half of all, have so many units.
bool has_units(const Crossing& crossing, Index fewest) {
  const auto groups = std::ranges::count_if(crossing.units_in, [&](Index units) { return units >= fewest; });
  return groups >= 2 && 2 * groups >= std::ssize(crossing.units_in);
}

/// The logarithm of the chance that each further row of a level falls in the group of its first.
double log_chance_of_nesting(const Crossing& crossing) {
  double sum = 0.0;
  for (std::size_t group = 0; group < crossing.rows_in.size(); ++group) {
    const auto rows = static_cast<double>(crossing.rows_in[group]);
    if (rows > 0.0)
      sum += (rows - static_cast<double>(crossing.units_in[group])) *
             std::log(rows / static_cast<double>(crossing.rows));
  }
  return sum;
}

enum class Evidence { none, nesting, nesting_and_name, name };

Evidence evidence_of_subjects(const Factor& column, const Factor& groups) {
  const Crossing crossing(column, groups);
  const Index repeats = crossing.rows - crossing.units;
  if (2 * crossing.rows < std::ssize(groups.codes) || 10 * repeats < crossing.rows || !has_units(crossing, 2))
    return Evidence::none;
  if (is_named_like_subject(column.column)) return Evidence::name;
  if (crossing.mixed_rows > 0) return Evidence::none;
  if (is_named_like_specimen(column.column)) return Evidence::nesting_and_name;
  const bool is_code = name_key(column.column).ends_with("id") || !is_measurement(column);
  return is_code && has_units(crossing, 3) && 3 * repeats >= crossing.rows &&
                 !is_named_like_kind(column.column) && log_chance_of_nesting(crossing) < std::log(0.01)
             ? Evidence::nesting
             : Evidence::none;
}

/// Without groups, a column's name must give it away, or its nesting in a term.
void warn_about_replicated_terms(Log& log, const Pool& pool, std::span<const Factor> columns) {
  const auto named = std::ranges::find_if(columns, is_named_like_subject, &Factor::column);
  const Factor* subjects = named == columns.end() ? nullptr : &*named;
  for (const Factor& term : pool.terms) {
    if (subjects == nullptr) subjects = replicated_subjects(columns, term);
  }
  if (subjects == nullptr) return;
  log.warn(fmt::format(
      "the {0} come from only {1} of \"{2}\", but are tested as if independent; if they are replicates, give "
      "--subject {3}, or --strata {3} for terms that vary within one",
      count_of(pool.rows(), "row"), count_of(std::ssize(subjects->levels), "level"), subjects->column,
      shell_word(subjects->column)));
}

}  // namespace

bool is_named_like_subject(std::string_view name) {
  return is_named(name, {"subject", "subj", "donor", "patient", "individual", "ind", "participant", "person",
                         "volunteer", "animal", "mouse", "rat", "hostsubject"});
}

bool is_named_like_block(std::string_view name) {
  return is_named(name, {"batch", "site", "study", "centre", "center", "hospital", "lab", "plate", "lane",
                         "run", "block", "pair", "platform", "month", "date", "scandate"});
}

bool is_named_like_groups(std::string_view name) {
  const std::string key = name_key(name);
  constexpr std::array words{"condition",   "disease", "diagnosis", "treatment",
                             "stimulation", "status",  "state",     "type"};
  return is_named_like_class(name) ||
         std::ranges::any_of(words, [&](std::string_view word) { return key.ends_with(word); });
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
  if (std::ranges::any_of(numbers, [](double number) { return number != std::floor(number); }))
    return count > 10 || 3 * count > std::ssize(column.codes);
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

std::vector<Factor> metadata_factors(const Pool& pool, const ReadOptions& options) {
  std::vector<Factor> factors;
  for (const CellColumn& column : pool.inputs.front().metadata) {
    std::vector<const CellColumn*> sources;
    for (const Dataset& input : pool.inputs) {
      const auto found = std::ranges::find(input.metadata, column.name, &CellColumn::name);
      if (found != input.metadata.end()) sources.push_back(&*found);
    }
    if (sources.size() < pool.inputs.size()) continue;
    Factor factor = pooled_factor(pool, column.name, sources, options);
    // Ids and measurements would take as much memory again as the metadata do.
    if (factor.levels.size() > 1 && 10 * std::ssize(factor.levels) <= 9 * pool.rows())
      factors.push_back(std::move(factor));
  }
  return factors;
}

const Factor* replicated_subjects(std::span<const Factor> columns, const Factor& groups) {
  const Factor* best = nullptr;
  // Among columns of equal evidence the finest wins: what else is known of each subject is nested in the
  // groups too.
  std::pair<Evidence, std::size_t> best_rank;
  for (const Factor& column : columns) {
    const std::pair rank(evidence_of_subjects(column, groups), column.levels.size());
    if (rank.first == Evidence::none || rank <= best_rank) continue;
    best = &column;
    best_rank = rank;
  }
  return best;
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

void warn_about_replicates(Log& log, const Pool& pool, const CohortRequest& request) {
  if (!request.subject.empty()) return;
  std::vector<Factor> columns = metadata_factors(pool, request.read);
  // --ignore is also the way to silence the warning about unused text, so it does not hide a plain subject.
  std::erase_if(columns, [&](const Factor& column) {
    const auto is_in = [&](std::span<const std::string> names) {
      return !find_name(names, column.column).empty();
    };
    if (!pool.terms.empty() &&
        (is_in(request.with) || is_in(request.covariates) || is_in(strata_columns(request))))
      return true;
    return is_in(request.categorical) || (is_in(request.ignore) && !is_named_like_subject(column.column));
  });
  if (!pool.terms.empty()) return warn_about_replicated_terms(log, pool, columns);
  const Factor* subjects = replicated_subjects(columns, pool.groups);
  if (subjects == nullptr) return;
  const bool are_strata = !find_name(strata_columns(request), subjects->column).empty();
  // Two subjects allow no test of their own, so comparing within each is the best that can be done.
  if (are_strata && subjects->levels.size() == 2) return;
  const Crossing crossing(*subjects, pool.groups);
  const bool replaces_strata =
      are_strata || (!pool.strata.empty() && Crossing(*subjects, pool.strata).mixed_rows > 0);
  log.warn(fmt::format(
      "the {} come from only {} of \"{}\"{}, but are tested as if independent, so {} can pass "
      "for a difference "
      "between the groups; if they are replicates, give --subject {}{}",
      count_of(crossing.rows, "row"), count_of(std::ssize(subjects->levels), "level"), subjects->column,
      crossing.mixed_rows == 0 ? ", each of which lies in one group" : "",
      crossing.mixed_rows == 0 ? "differences between subjects" : "what is peculiar to one subject's sample",
      shell_word(subjects->column),
      subjects->levels.size() == 2 ? ", or add it to --strata to learn about these two alone"
      : replaces_strata            ? " in place of --strata"
                                   : ""));
}

}  // namespace mmdkit

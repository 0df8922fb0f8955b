#include "data/cohort/grouping.hpp"

#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

using Grouping = CohortRequest::Grouping;

/// Each way to read COL=VALUE, since both may hold an equals sign.
std::vector<std::pair<std::string, std::string>> readings_of(std::string_view condition) {
  std::vector<std::pair<std::string, std::string>> readings;
  for (std::size_t at = condition.find('=', 1); at != std::string_view::npos;
       at = condition.find('=', at + 1)) {
    readings.emplace_back(trim(condition.substr(0, at)), trim(condition.substr(at + 1)));
  }
  if (readings.empty()) throw usage_error("--where is \"{}\"; write it as COLUMN=VALUE", condition);
  return readings;
}

/// Levels with the same form differ only by what folding removes, or by the spelling of a number.
std::string level_form(const std::string& level) {
  if (const std::optional<double> number = CellFormat().number(level)) return number_cell(*number + 0.0);
  return folded_level(level);
}

/// The level as typed or, failing that, the only one of its form.
Index find_level(const Pool& pool, const Factor& factor, const std::string& wanted) {
  const auto exact = std::ranges::find(factor.levels, wanted);
  if (exact != factor.levels.end()) return exact - factor.levels.begin();
  const std::string form = level_form(wanted);
  if (std::ranges::count(factor.levels, form, level_form) == 1) {
    return std::ranges::find(factor.levels, form, level_form) - factor.levels.begin();
  }
  // A level that was stored in single precision reads 0.10000000149011612 for 0.1.
  const auto in_single = [](const std::string& level) {
    return static_cast<float>(CellFormat().number(level).value_or(not_a_number));
  };
  if (!is_integer(wanted) && std::ranges::count(factor.levels, in_single(wanted), in_single) == 1)
    return std::ranges::find(factor.levels, in_single(wanted), in_single) - factor.levels.begin();
  throw usage_error("{}: no sample has \"{}\" in column \"{}\"; choose from {}", pool.name(), wanted,
                    factor.column, quoted_list(factor.levels, 20));
}

void warn_about_lookalikes(Log& log, const Pool& pool, const Factor& factor) {
  NameSet forms;
  for (const std::string& level : factor.levels) {
    const std::string& first = factor.levels[forms.add(level_form(level))];
    if (&first == &level) continue;
    return log.warn(
        fmt::format("{}: column \"{}\" holds both {} and {}, which count as different; if they mean the "
                    "same, spell them alike",
                    pool.name(), factor.column, quoted_cell(first), quoted_cell(level)));
  }
}

template <typename Test>
std::vector<bool> rows_where(const Factor& factor, Test test) {
  std::vector<bool> kept;
  kept.reserve(factor.codes.size());
  for (const Index code : factor.codes) kept.push_back(test(code));
  return kept;
}

void apply_conditions(Log& log, Pool& pool, const CohortRequest& request) {
  std::map<std::string, std::vector<std::string>> values_by_column;
  for (const std::string& condition : request.where) {
    const auto readings = readings_of(condition);
    const auto fitting = std::ranges::find_if(readings, [&](const auto& reading) {
      return find_column(pool.inputs.front(), reading.first) != nullptr;
    });
    const auto& [column, value] = fitting == readings.end() ? readings.front() : *fitting;
    values_by_column[column].push_back(value);
  }
  for (const auto& [column, values] : values_by_column) {
    const Factor factor = read_factor(pool, request, "where", column, values);
    warn_about_lookalikes(log, pool, factor);
    std::vector<bool> wanted(factor.levels.size());
    for (const std::string& value : values) wanted[find_level(pool, factor, value)] = true;
    pool.narrow_to(rows_where(factor, [&](Index code) { return code >= 0 && wanted[code]; }),
                   "--where " + column);
  }
}

/// Sets one of the pool's factors, and drops the rows that have no level in it. `advice` ends the warning.
void require_factor(Log& log, Pool& pool, Factor& target, Factor factor, std::string advice = {}) {
  target = std::move(factor);
  if (!is_measurement(target)) warn_about_lookalikes(log, pool, target);
  if (advice.empty()) advice = missing_levels_advice(pool, target);
  const std::vector<std::string> dropped = pool.keep_rows(
      rows_where(target, [](Index code) { return code >= 0; }), "no value in " + target.column);
  if (pool.rows() == 0) {
    throw input_error("{}: column \"{}\" is empty for all samples; fill it in or choose another", pool.name(),
                      target.column);
  }
  if (dropped.empty()) return;
  log.warn(fmt::format("{}: left out {} unlabelled in column \"{}\": {}{}", pool.name(),
                       count_of(std::ssize(dropped), "sample"), target.column, quoted_list(dropped), advice));
}

void keep_listed_groups(Pool& pool, const std::vector<std::string>& listed) {
  Factor& groups = pool.groups;
  std::vector<Index> new_codes(groups.levels.size(), -1);
  std::vector<std::string> levels;
  for (const std::string& name : listed) {
    const Index level = find_level(pool, groups, name);
    if (new_codes[level] >= 0) throw usage_error("--groups names \"{}\" twice; name different groups", name);
    new_codes[level] = std::ssize(levels);
    levels.push_back(groups.levels[level]);
  }
  groups.levels = std::move(levels);
  groups.codes = groups.codes.mapped([&](Index code) { return new_codes[code]; });
  pool.narrow_to(rows_where(groups, [](Index code) { return code >= 0; }), "not in --groups");
}

void merge_controls(Pool& pool, const std::vector<std::string>& controls) {
  Factor& groups = pool.groups;
  std::vector<bool> is_control(groups.levels.size());
  for (const std::string& name : controls) is_control[find_level(pool, groups, name)] = true;
  const Index last = std::ranges::count(is_control, false);
  if (last == 0) throw usage_error("--control names every group; leave some to be tested against it");
  std::vector<Index> new_codes;
  std::vector<std::string> levels;
  std::vector<std::string> merged;
  for (std::size_t level = 0; level < is_control.size(); ++level) {
    new_codes.push_back(is_control[level] ? last : std::ssize(levels));
    (is_control[level] ? merged : levels).push_back(std::move(groups.levels[level]));
  }
  levels.push_back(join(merged, " + "));
  groups.levels = std::move(levels);
  groups.codes = groups.codes.mapped([&](Index code) { return new_codes[code]; });
}

/// Puts first the group that is to be weighted, whatever the order of the rows.
void order_for_weighting(Pool& pool) {
  std::vector<std::string> levels = pool.groups.levels;
  std::ranges::sort(levels, {},
                    [](const std::string& level) { return std::pair(weighting_side(level), level); });
  // Of the codes 1 and 2, either may be the treated.
  const bool are_other_codes =
      std::ranges::all_of(levels, is_integer) && (levels[0] != "0" || levels[1] != "1");
  if (weighting_side(levels[0]) < weighting_side(levels[1]) && !are_other_codes)
    return keep_listed_groups(pool, levels);
  throw usage_error(
      "column \"{0}\" does not tell which group to weight; give --groups {1} {2} to make {1} resemble {2}, "
      "or name them the other way round",
      pool.groups.column, shell_word(levels[0]), shell_word(levels[1]));
}

void read_weights(Pool& pool, const CohortRequest& request) {
  pool.weights = read_factor(pool, request, "weights", request.weights);
  const auto counts = [&](Index code) {
    return code < 0 || pool.weights.levels[code].find_first_not_of("0.,") != std::string::npos;
  };
  pool.narrow_to(rows_where(pool.weights, counts), "a weight of 0");
}

void group_by_column(Log& log, Pool& pool, const CohortRequest& request) {
  std::vector<std::string> named = request.groups;
  for (const std::string& control : request.controls) {
    if (std::ranges::count(named, control) == 0) named.push_back(control);
  }
  require_factor(log, pool, pool.groups, read_factor(pool, request, "by", request.by, named));
  if (!request.groups.empty()) keep_listed_groups(pool, named);
  const std::vector<std::string>& levels = pool.groups.levels;
  if (request.grouping == Grouping::one) {
    if (levels.size() == 1) return;
    throw usage_error("column \"{}\" has the levels {}; choose one with --groups", request.by,
                      quoted_list(levels, 20));
  }
  if (levels.size() == 1) {
    throw input_error(
        "{}: all samples have \"{}\" in column \"{}\", so there is nothing to compare; choose another "
        "column",
        pool.name(), levels.front(), request.by);
  }
  if (request.grouping == Grouping::two && levels.size() > 2) {
    throw usage_error(
        "column \"{}\" has {} levels: {}; choose two with --groups A B, or test all pairs with "
        "`mmdkit compare`",
        request.by, with_commas(std::ssize(levels)), quoted_list(levels, 20));
  }
  if (request.weights_first_group && request.groups.empty() && !request.read.as_is) order_for_weighting(pool);
}

void group_by_split(Pool& pool, double fraction, std::uint64_t seed) {
  const auto count = static_cast<Index>(std::llround(fraction * static_cast<double>(pool.rows())));
  if (count == 0 || count == pool.rows()) {
    throw input_error("{}: --split {} of {} leaves one part empty; give a fraction nearer to 0.5",
                      pool.name(), fraction, count_of(pool.rows(), "row"));
  }
  std::vector<Index> codes(pool.rows(), 1);
  for (const Index row : Stream(seed, "split").choose(pool.rows(), count)) codes[row] = 0;
  pool.groups = {"", {"first part", "second part"}, codes};
}

/// The inputs' file names if those tell them apart, and otherwise their whole names.
std::vector<std::string> input_labels(const Pool& pool) {
  std::vector<std::string> whole;
  std::vector<std::string> brief;
  for (const Dataset& input : pool.inputs) {
    const std::string& name = whole.emplace_back(valid_utf8(input.name));
    brief.push_back(name.substr(name.rfind('/', name.find(":/")) + 1));
  }
  if (repeated_names(brief).empty()) return brief;
  if (repeated_names(whole).empty()) return whole;
  for (std::size_t i = 0; i < whole.size(); ++i) whole[i] += fmt::format(" ({})", i + 1);
  return whole;
}

void group_by_input(Pool& pool, Grouping grouping) {
  if (grouping == Grouping::one) {
    pool.groups = {"", {pool.name()}, PackedIndices::of(pool.rows(), [](Index /*row*/) { return 0; })};
    return;
  }
  pool.groups.levels = input_labels(pool);
  for (Index row = 0; row < pool.rows(); ++row) pool.groups.codes.push_back(pool.origin(row).input);
}

/// Matched sets are as many and as small, but each holds two groups.
void refuse_continuous_strata(const Pool& pool, const Factor& column) {
  const Crossing crossing(column, pool.groups);
  const Index values = std::ssize(column.levels);
  if (values < 10 || 2 * values <= crossing.rows || 2 * crossing.mixed_rows >= crossing.rows ||
      !holds_quantities(column))
    return;
  throw input_error(
      "{0}: --strata names \"{1}\", which looks continuous: it has {2} in {3}, and {4} of them share a value "
      "with another group; cut it into a few ranges, and give that column as --strata, or adjust for the "
      "number itself with `mmdkit associate --covariates {1}`",
      pool.name(), column.column, count_of(values, "value"), count_of(crossing.rows, "row"),
      with_commas(crossing.mixed_rows));
}

void require_strata(Log& log, Pool& pool, const CohortRequest& request) {
  Factor strata;
  std::string advice;
  for (const std::string& name : strata_columns(request)) {
    Factor column = read_factor(pool, request, "strata", name);
    refuse_continuous_strata(pool, column);
    if (advice.empty()) advice = missing_levels_advice(pool, column);
    strata = strata.empty() ? std::move(column) : crossed(strata, column);
  }
  require_factor(log, pool, pool.strata, std::move(strata), advice);
}

/// The word "none" overrules the choice of a column, unless one is called that.
bool names_column(const Pool& pool, const std::string& option) {
  return !option.empty() &&
         (lower_case(option) != "none" || find_column(pool.inputs.front(), option) != nullptr);
}

void require_terms(Log& log, Pool& pool, const CohortRequest& request) {
  for (const std::string& name : request.with)
    require_factor(log, pool, pool.terms.emplace_back(), read_factor(pool, request, "with", name));
  for (const std::string& name : request.covariates)
    require_factor(log, pool, pool.terms.emplace_back(), read_factor(pool, request, "covariates", name));
}

void check_replicates(const CohortRequest& request) {
  if (!request.replicates) return;
  if (request.subject.empty() || request.subject == "none")
    throw usage_error("--replicates counts the rows of each subject; name their column with --subject");
  if (request.replicates < 1)
    throw usage_error("--replicates is {}; keep one row or more", request.replicates.value_or(0));
}

void check_listed_groups(const CohortRequest& request) {
  if (request.groups.empty()) return;
  if (request.by.empty()) throw usage_error("--groups names levels of a column; name that column with --by");
  const std::size_t fewest = request.grouping == Grouping::one || !request.controls.empty() ? 1 : 2;
  if (request.groups.size() == fewest ||
      (request.groups.size() > fewest && request.grouping == Grouping::several))
    return;
  throw usage_error("--groups names {}; give {}, separated by spaces, and put the inputs before it",
                    quoted_list(request.groups),
                    fewest == 1                         ? "one"
                    : request.grouping == Grouping::two ? "two"
                                                        : "two or more");
}

}  // namespace

Factor crossed(const Factor& first, const Factor& second) {
  Factor both{fmt::format("{}{}{}", first.column, crossing_mark, second.column)};
  std::map<std::pair<Index, Index>, Index> codes;
  for (Index row = 0; row < std::ssize(first.codes); ++row) {
    const auto [a, b] = std::pair(first.codes[row], second.codes[row]);
    const auto [entry, is_new] = codes.try_emplace({a, b}, -1);
    if (is_new && a >= 0 && b >= 0) {
      entry->second = std::ssize(both.levels);
      both.levels.push_back(fmt::format("{}{}{}", first.levels[a], crossing_mark, second.levels[b]));
    }
    both.codes.push_back(entry->second);
  }
  return both;
}

void keep_replicates(Log& log, Pool& pool, Index count, std::uint64_t seed) {
  std::map<std::array<Index, 3>, std::vector<Index>> units;
  for (Index row = 0; row < pool.rows(); ++row) {
    const Index part = pool.parts.empty() ? 0 : pool.parts.codes[row];
    units[{pool.subjects.codes[row], pool.groups.codes[row], part}].push_back(row);
  }
  std::vector<bool> kept(pool.rows());
  std::vector<std::string> too_small;
  std::vector<Index> largest(pool.groups.levels.size());
  for (const auto& [unit, rows] : units) {
    const auto [subject, group, part] = unit;
    largest[group] = std::max(largest[group], std::ssize(rows));
    if (std::ssize(rows) < count) {
      too_small.push_back(pool.subjects.levels[subject] + " in " + pool.groups.levels[group] +
                          (pool.parts.empty() ? "" : ", " + pool.parts.levels[part]));
      continue;
    }
    for (const Index i : Stream(seed, "replicates", subject, group).choose(std::ssize(rows), count))
      kept[rows[i]] = true;
  }
  std::ranges::sort(largest, std::greater());
  if (largest.size() > 1 && largest[1] > 0 && largest[1] < count) {
    throw input_error(
        "{}: --replicates {} leaves no two groups to compare, since their subjects have fewer rows; give {} "
        "or less",
        pool.name(), count, largest[1]);
  }
  pool.narrow_to(kept, "--replicates");
  if (too_small.empty()) return;
  log.warn(fmt::format("left out {} with fewer rows than --replicates {}: {}",
                       count_of(std::ssize(too_small), "subject"), count, quoted_list(too_small)));
}

std::vector<std::string> strata_columns(const CohortRequest& request) {
  if (request.strata.empty()) return {};
  if (!request.crosses_strata) return {request.strata};
  std::vector<std::string> names = split(request.strata, ',');
  std::erase(names, "");
  return names.empty() ? std::vector{request.strata} : names;
}

void check_grouping(const CohortRequest& request) {
  const Index inputs = std::ssize(request.inputs);
  check_listed_groups(request);
  check_replicates(request);
  if (inputs == 0) throw usage_error("no input is named; --help shows how to name them");
  if (request.split) {
    if (inputs > 1 || !request.by.empty())
      throw usage_error("--split divides one input; give only one, and no --by");
    if (*request.split > 0.0 && *request.split < 1.0) return;
    throw usage_error("--split is {}; give a fraction between 0 and 1", *request.split);
  }
  if (!request.by.empty() || request.grouping == Grouping::one) return;
  if (inputs == 1) {
    throw usage_error(
        "{} is the only input; add a second, or name its column of groups with --by "
        "(`mmdkit inspect` lists the columns)",
        request.inputs.front());
  }
  if (inputs > 2 && request.grouping == Grouping::two) {
    throw usage_error("there are {} inputs, {}; give two, or test all pairs with `mmdkit compare`", inputs,
                      quoted_list(request.inputs));
  }
}

std::vector<std::string> columns_with_roles(const CohortRequest& request) {
  std::vector<std::string> columns = request.ignore;
  columns.insert(columns.end(), {request.by, request.strata, request.subject, request.label, request.outcome,
                                 request.weights, request.each, request.decoys});
  if (request.crosses_strata) std::ranges::move(strata_columns(request), std::back_inserter(columns));
  columns.insert(columns.end(), request.with.begin(), request.with.end());
  columns.insert(columns.end(), request.covariates.begin(), request.covariates.end());
  columns.insert(columns.end(), request.shown.begin(), request.shown.end());
  for (const std::string& condition : request.where) {
    for (const auto& reading : readings_of(condition)) columns.push_back(reading.first);
  }
  std::erase(columns, "");
  return columns;
}

void group_rows(Log& log, Pool& pool, const CohortRequest& request) {
  apply_conditions(log, pool, request);
  if (!request.by.empty()) {
    group_by_column(log, pool, request);
  } else if (request.split) {
    group_by_split(pool, *request.split, request.seed);
  } else {
    group_by_input(pool, request.grouping);
  }
  if (!request.controls.empty()) merge_controls(pool, request.controls);
  if (!request.each.empty())
    require_factor(log, pool, pool.parts, read_factor(pool, request, "each", request.each));
  if (names_column(pool, request.strata)) require_strata(log, pool, request);
  if (names_column(pool, request.subject)) {
    require_factor(log, pool, pool.subjects, read_factor(pool, request, "subject", request.subject));
  }
  require_terms(log, pool, request);
  if (request.replicates) keep_replicates(log, pool, *request.replicates, request.seed);
  if (!request.label.empty()) pool.labels = read_factor(pool, request, "label", request.label);
  if (!request.outcome.empty()) pool.outcomes = read_factor(pool, request, "outcome", request.outcome);
  if (!request.weights.empty()) read_weights(pool, request);
  if (!request.decoys.empty()) pool.decoys = read_factor(pool, request, "decoys", request.decoys);
  for (const std::string& name : request.shown)
    pool.shown.push_back(read_factor(pool, request, "show", name));
  pool.sort_by_group();
}

}  // namespace mmdkit

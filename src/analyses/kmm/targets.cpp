#include "analyses/kmm/targets.hpp"

#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/exact_sum.hpp"
#include "base/text.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit::weighting {
namespace {

constexpr Index max_classes = 100;

/// The levels as numbers, up to the first that is none. Labels are kept as they were typed, with either
/// decimal mark.
std::vector<double> leading_numbers(const Factor& labels) {
  std::vector<double> longest;
  for (const char mark : {'.', ','}) {
    std::vector<double> numbers;
    for (const std::string& level : labels.levels) {
      const std::optional<double> number = CellFormat{.decimal_mark = mark}.number(level);
      if (!number || !std::isfinite(*number)) break;
      numbers.push_back(*number);
    }
    if (numbers.size() > longest.size()) longest = std::move(numbers);
  }
  return longest;
}

/// Each level's class. Spellings of one number, such as 1 and 1.0, are one class.
std::vector<double> number_classes(const Factor& labels, std::span<const double> numbers,
                                   std::vector<std::string>& classes) {
  const bool numeric = numbers.size() == labels.levels.size();
  std::map<double, double> known;
  std::vector<double> of_level;
  for (std::size_t level = 0; level < labels.levels.size(); ++level) {
    const auto [entry, is_new] =
        known.emplace(numeric ? numbers[level] : static_cast<double>(level), classes.size());
    if (is_new) classes.push_back(labels.levels[level]);
    of_level.push_back(entry->second);
  }
  return of_level;
}

void check_training_labels(const Cohort& cohort, const Targets& targets, const std::string& remedy) {
  std::set<double> seen;
  for (Index row = 0; row < cohort.group_rows(0).end; ++row) {
    if (!std::isnan(targets.values[row])) seen.insert(targets.values[row]);
  }
  const std::string& column = cohort.labels.column;
  if (seen.size() < 2) {
    throw input_error(
        "the training rows have {} in column \"{}\", so there is nothing to learn; check --label",
        seen.empty() ? "no values" : "only one value", column);
  }
  if (targets.learner == Learner::svc && std::ssize(seen) > max_classes) {
    throw input_error("column \"{}\" has {} classes, and at most {} can be told apart; {}", column,
                      with_commas(std::ssize(seen)), max_classes, remedy);
  }
  if (targets.learner == Learner::least_squares && cohort.values->columns() > max_least_squares_features) {
    throw usage_error(
        "least squares takes at most {} features, and there are {}; use --learner ridge, or --top-variance",
        with_commas(max_least_squares_features), with_commas(cohort.values->columns()));
  }
}

/// Each row's number, or NaN. `demand` ends the message for a cell that is none.
std::vector<double> row_numbers(const Factor& column, std::string_view demand) {
  const std::vector<double> of_level = leading_numbers(column);
  if (of_level.size() < column.levels.size())
    throw input_error("column \"{}\" holds {}, but {}", column.column,
                      quoted_cell(column.levels[of_level.size()]), demand);
  std::vector<double> values;
  for (const Index code : column.codes) values.push_back(code < 0 ? not_a_number : of_level[code]);
  return values;
}

bool has_none(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isnan(value); });
}

}  // namespace

Targets read_targets(const Cohort& cohort, std::optional<Learner> wanted) {
  const Factor& labels = cohort.labels;
  std::vector<double> of_level = leading_numbers(labels);
  const bool numeric = of_level.size() == labels.levels.size();
  const std::string remedy =
      numeric ? "use --learner ridge"
              : fmt::format("to predict numbers, correct {}", quoted_cell(labels.levels[of_level.size()]));
  const bool varied = numeric && std::set(of_level.begin(), of_level.end()).size() > 2;
  Targets targets{wanted.value_or(varied ? Learner::ridge : Learner::svc)};
  if (targets.learner == Learner::svc) {
    of_level = number_classes(labels, of_level, targets.classes);
  } else if (!numeric) {
    throw input_error("column \"{}\" holds text; use --learner svc for classes, or {}", labels.column,
                      remedy);
  }
  for (const Index code : labels.codes) targets.values.push_back(code < 0 ? not_a_number : of_level[code]);
  check_training_labels(cohort, targets, remedy);
  return targets;
}

std::vector<double> read_outcomes(const Cohort& cohort) {
  std::vector<double> values =
      row_numbers(cohort.outcomes, "--outcome needs numbers; correct it, or write yes and no as 1 and 0");
  if (!has_none(std::span(values).first(cohort.group_rows(0).size()))) return values;
  throw input_error("the training rows have no values in column \"{}\"; --outcome needs them",
                    cohort.outcomes.column);
}

std::vector<double> read_sampling_weights(const Cohort& cohort) {
  std::vector<double> weights = row_numbers(cohort.weights, "--weights needs numbers; correct it");
  for (const Index group : {0, 1}) {
    const Range rows = cohort.group_rows(group);
    const std::span<double> own = std::span(weights).subspan(rows.begin, rows.size());
    if (has_none(own)) std::ranges::fill(own, 1.0);
    if (const auto bad = std::ranges::find_if(own, [](double weight) { return !(weight > 0.0); });
        bad != own.end()) {
      throw input_error(
          "row \"{}\" of \"{}\" has {} in column \"{}\"; give it a positive one, or 0 to leave it out",
          cohort.sample_name(rows.begin + (bad - own.begin())), cohort.groups.levels[group],
          std::isnan(*bad) ? "no weight" : fmt::format("the weight {}", *bad), cohort.weights.column);
    }
    const double mean = total(own) / static_cast<double>(own.size());
    for (double& weight : own) weight /= mean;
  }
  return weights;
}

}  // namespace mmdkit::weighting

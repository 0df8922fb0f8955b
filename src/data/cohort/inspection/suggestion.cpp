#include <set>

#include "base/text.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/inspection/inspection.hpp"
#include "data/cohort/naming.hpp"
#include "data/prepare/value_warnings.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

Pool pool_of(std::span<const Inspection> inputs) {
  std::vector<Dataset> datasets;
  for (const Inspection& input : inputs)
    datasets.push_back({.values = input.dataset.values, .metadata = input.dataset.metadata});
  return Pool(std::move(datasets));
}

bool has_groups(const Factor& column) {
  if (column.levels.size() > 20 || is_named_like_subject(column.column) || is_measurement(column))
    return false;
  const Crossing counts(column, column);
  const auto usable = std::ranges::count_if(counts.rows_in, [](Index rows) { return rows >= 2; });
  return usable >= 2 && 2 * usable >= std::ssize(column.levels);
}

/// True for the name of what is recorded of most samples, and is seldom the question.
bool is_background(std::string_view name) {
  const std::string key = name_key(name);
  constexpr std::array<std::string_view, 6> traits{"sex",  "gender",    "age",
                                                   "race", "ethnicity", "maritalstatus"};
  return is_named_like_block(name) || std::ranges::count(traits, key) > 0 || key.ends_with("id") ||
         key.find("replicate") != std::string::npos || key.find("date") != std::string::npos;
}

/// The column that most likely holds the groups: by its name, and then one of few levels.
const Factor* likely_groups(std::span<const Factor> columns) {
  const auto rank = [](const Factor& column) {
    const std::string& name = column.column;
    return std::tuple(!has_groups(column), !is_named_like_class(name), is_background(name),
                      !is_named_like_groups(name), column.levels.size());
  };
  const auto best = std::ranges::min_element(columns, {}, rank);
  return best != columns.end() && has_groups(*best) ? &*best : nullptr;
}

/// The column of subjects with replicates, or else of subjects that pair the groups.
const Factor* likely_subjects(std::span<const Factor> columns, const Factor& groups) {
  if (const Factor* replicated = replicated_subjects(columns, groups)) return replicated;
  const auto paired = std::ranges::find_if(columns, [&](const Factor& column) {
    return is_named_like_subject(column.column) &&
           2 * Crossing(column, groups).mixed_rows >= std::ssize(groups.codes);
  });
  return paired == columns.end() ? nullptr : &*paired;
}

/// The column that is named like a batch and leaves the most rows to compare, and at least half.
const Factor* likely_strata(std::span<const Factor> columns, const Factor& groups, const Factor* subjects) {
  const auto compared = [&](const Factor& column) {
    if (!is_named_like_block(column.column) || is_measurement(column) ||
        std::count(column.codes.begin(), column.codes.end(), -1) > 0)
      return Index{0};
    return subjects != nullptr && Crossing(*subjects, column).mixed_rows > 0
               ? 0
               : Crossing(column, groups).mixed_rows;
  };
  const auto best = std::ranges::max_element(columns, {}, compared);
  return best != columns.end() && 2 * compared(*best) >= std::ssize(groups.codes) ? &*best : nullptr;
}

void add_design(Suggestion& run, std::span<const Factor> columns, const Factor& groups) {
  const Factor* subjects = likely_subjects(columns, groups);
  const Factor* strata = likely_strata(columns, groups, subjects);
  // Two subjects allow no test of their own.
  if (subjects != nullptr && subjects->levels.size() == 2) strata = std::exchange(subjects, nullptr);
  if (strata != nullptr) run.arguments.insert(run.arguments.end(), {"--strata", strata->column});
  if (subjects != nullptr) run.arguments.insert(run.arguments.end(), {"--subject", subjects->column});
}

bool can_be_aligned(std::span<const Inspection> inputs) {
  if (const std::optional<Index> shared = shared_features(inputs)) return *shared > 0;
  const Index width = inputs.front().dataset.values->columns();
  return width > 0 && std::ranges::all_of(inputs, [&](const Inspection& input) {
           return input.dataset.values->columns() == width;
         });
}

void add_column_options(Suggestion& run, std::span<const Inspection> inputs) {
  std::set<std::string> labels;
  Index features = inputs.front().dataset.values->columns();
  for (const Inspection& input : inputs) {
    for (const ColumnSummary& column : input.columns) {
      if (!column.is_feature) continue;
      if (&input == inputs.data()) --features;
      if (std::ranges::count(run.arguments, column.name) == 0) labels.insert(column.name);
    }
  }
  if (features == 0) {
    run.arguments.insert(run.arguments.end(), {"--categorical", "all"});
  } else if (!labels.empty()) {
    run.arguments.insert(run.arguments.end(),
                         {"--ignore", join(std::vector(labels.begin(), labels.end()), ",")});
  }
}

void add_preparation(Suggestion& run, std::span<const Inspection> inputs) {
  const auto any = [&](auto test) { return std::ranges::any_of(inputs, test); };
  const auto all = [&](auto test) { return std::ranges::all_of(inputs, test); };
  const auto add = [&](std::initializer_list<std::string> words) {
    run.arguments.insert(run.arguments.end(), words);
  };
  const bool infinite = any([](const Inspection& input) { return input.infinite_cells > 0; });
  if (infinite) add({"--na", "inf", "--na=-inf"});
  const bool undetected = all(&Inspection::zeros_seem_missing);
  if (undetected) add({"--na", "0"});
  if (infinite || undetected || any([](const Inspection& input) { return input.missing_cells > 0; })) {
    const bool widespread = infinite || undetected || any([](const Inspection& input) {
                              return 5 * input.features_with_missing > input.dataset.values->columns();
                            });
    const bool counts = !infinite && any(&Inspection::blanks_may_be_zeros);
    add({"--missing", counts ? "zero" : widespread ? "mean" : "drop-features"});
  }
  const Inspection& first = inputs.front();
  if (all(&Inspection::seems_counts)) {
    add({"--transform", any(&Inspection::has_empty_sample) ? "log1p" : "cpm,log1p"});
  } else if (first.dataset.values->columns() < profile_features) {
    if (all(&Inspection::has_unlike_units)) add({"--transform", "zscore"});
  } else if (any([&](const Inspection& input) {
               return scales_differ(first.typical_size, input.typical_size);
             })) {
    add({"--transform", "rank"});
  } else if (all(&Inspection::seems_unlogged)) {
    add({"--floor", "1", "--transform", "log2"});
  }
}

}  // namespace

Suggestion suggest_run(std::span<const Inspection> inputs, const ReadOptions& options) {
  const bool by_input = inputs.size() > 1 && can_be_aligned(inputs);
  const Pool pool = pool_of(by_input ? inputs : inputs.first(1));
  const std::vector<Factor> columns = metadata_factors(pool, options);
  Suggestion run;
  if (by_input) {
    run = {"To compare the inputs", inputs.size() == 2 ? "test" : "compare", std::ssize(inputs)};
    Factor groups{.levels = std::vector<std::string>(inputs.size())};
    for (Index row = 0; row < pool.rows(); ++row) groups.codes.push_back(pool.origin(row).input);
    add_design(run, columns, groups);
  } else if (const Factor* groups = likely_groups(columns)) {
    run = {"To compare the groups in " + quoted_cell(groups->column),
           groups->levels.size() == 2 ? "test" : "compare",
           1,
           {"--by", groups->column}};
    add_design(run, columns, *groups);
  } else if (inputs.size() > 1) {
    return {"The inputs have different features. To find the columns that correspond", "match", 2};
  } else {
    return {
        "No column divides the samples into groups, so a test needs a second input or a --sheet. Meanwhile, "
        "to store the values in mmdkit's own layout",
        "convert",
        1,
        {"converted.h5"}};
  }
  add_column_options(run, inputs.first(run.inputs));
  add_preparation(run, inputs.first(run.inputs));
  return run;
}

}  // namespace mmdkit

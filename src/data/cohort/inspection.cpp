#include "data/cohort/inspection.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "data/cohort/assembly.hpp"
#include "data/cohort/missing_levels.hpp"
#include "data/cohort/naming.hpp"
#include "data/prepare/value_warnings.hpp"
#include "data/sources/cell_format.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {
namespace {

/// Fewer features than this are more likely measurements of several kinds than an expression profile.
constexpr Index profile_features = 50;

ColumnSummary summarise(const TextColumn& column, const ReadOptions& options) {
  ColumnSummary summary{column.name};
  std::unordered_map<std::string_view, Index> positions;
  for (const std::string& cell : column.values) {
    if (!is_level(column, cell, options)) {
      ++summary.missing;
      continue;
    }
    const auto [entry, is_new] = positions.emplace(cell, std::ssize(summary.levels));
    if (is_new) summary.levels.push_back({cell});
    ++summary.levels[entry->second].count;
  }
  return summary;
}

void summarise_values(const Context& context, Inspection& input) {
  const Gaps gaps = find_gaps(context, *input.dataset.values);
  input.missing_cells = gaps.missing_cells();
  input.samples_with_missing = std::ssize(gaps.rows_with_missing);
  input.features_with_missing =
      std::ssize(gaps.missing_by_column) - std::ranges::count(gaps.missing_by_column, 0);
  input.infinite_cells = gaps.infinite_cells;
  input.blanks_may_be_zeros = blanks_may_be_zeros(gaps, input.dataset.values->rows());
  std::vector<double> sizes;
  for (const double largest : gaps.largest) {
    if (std::isfinite(largest)) sizes.push_back(std::abs(largest));
  }
  if (sizes.empty()) return;
  input.smallest = gaps.smallest;
  input.largest = std::ranges::max(gaps.largest);
  std::ranges::nth_element(sizes, sizes.begin() + std::ssize(sizes) / 2);
  input.typical_size = sizes[sizes.size() / 2];
  // Logarithms of intensities stay below 20. A few columns of large numbers in a table are something else.
  const bool is_profile = std::ssize(sizes) >= profile_features || input.dataset.samples_in_columns ||
                          (sizes.size() >= 10 && input.typical_size > 100.0);
  input.seems_unlogged = is_profile && input.largest > 1000.0 && input.typical_size > 20.0;
}

Inspection inspect(const Context& context, Dataset dataset, const ReadOptions& options) {
  Inspection input{std::move(dataset)};
  const Dataset& data = input.dataset;
  for (const TextColumn& column : data.metadata) input.columns.push_back(summarise(column, options));
  for (Index j = 0; j < std::ssize(data.features); ++j) {
    if (!is_named_like_label(data.features[j])) continue;
    input.columns.push_back(summarise(feature_as_text(context.comm, data, j), options));
    input.columns.back().is_feature = true;
  }
  if (data.values->columns() > 0) summarise_values(context, input);
  warn_about_names(*context.log, data);
  if (input.seems_unlogged) {
    context.log->warn(
        fmt::format("{}: values reach {:g}, like unlogged intensities or counts, whose largest features "
                    "drown the rest; consider --floor 1 --transform log2",
                    data.name, input.largest));
  }
  return input;
}

bool has_groups(const ColumnSummary& column) {
  const auto usable =
      std::ranges::count_if(column.levels, [](const Level& level) { return level.count >= 2; });
  return usable >= 2 && column.levels.size() <= 20 && 2 * usable >= std::ssize(column.levels);
}

/// The column that most likely holds the groups: one named like a class, and then one of few levels.
const ColumnSummary* likely_groups(const Inspection& input) {
  const auto rank = [](const ColumnSummary& column) {
    return std::tuple(!has_groups(column), !is_named_like_class(column.name), column.levels.size());
  };
  const auto best = std::ranges::min_element(input.columns, {}, rank);
  return best != input.columns.end() && has_groups(*best) ? &*best : nullptr;
}

bool can_be_aligned(std::span<const Inspection> inputs) {
  if (const std::optional<Index> shared = shared_features(inputs)) return *shared > 0;
  const Index width = inputs.front().dataset.values->columns();
  return width > 0 && std::ranges::all_of(inputs, [&](const Inspection& input) {
           return input.dataset.values->columns() == width;
         });
}

void add_column_options(Suggestion& run, std::span<const Inspection> inputs, const ColumnSummary* groups) {
  std::set<std::string> labels;
  Index features = inputs.front().dataset.values->columns();
  for (const Inspection& input : inputs) {
    for (const ColumnSummary& column : input.columns) {
      if (!column.is_feature) continue;
      if (&input == inputs.data()) --features;
      if (&column != groups) labels.insert(column.name);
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
  const auto add = [&](std::initializer_list<std::string> words) {
    run.arguments.insert(run.arguments.end(), words);
  };
  const bool infinite = any([](const Inspection& input) { return input.infinite_cells > 0; });
  if (infinite) add({"--na", "inf", "--na=-inf"});
  if (infinite || any([](const Inspection& input) { return input.missing_cells > 0; })) {
    const bool widespread = infinite || any([](const Inspection& input) {
                              return 5 * input.features_with_missing > input.dataset.values->columns();
                            });
    const bool counts = !infinite && any(&Inspection::blanks_may_be_zeros);
    add({"--missing", counts ? "zero" : widespread ? "mean" : "drop-features"});
  }
  const Inspection& first = inputs.front();
  if (first.dataset.values->columns() < profile_features) return;
  if (any([&](const Inspection& input) { return scales_differ(first.typical_size, input.typical_size); })) {
    add({"--transform", "rank"});
  } else if (std::ranges::all_of(inputs, &Inspection::seems_unlogged)) {
    add({"--floor", "1", "--transform", "log2"});
  }
}

}  // namespace

std::vector<Inspection> inspect_datasets(const Context& context, std::vector<Dataset> datasets,
                                         const ReadOptions& options) {
  std::vector<Inspection> inputs;
  for (Dataset& dataset : datasets) {
    inputs.push_back(inspect(context, std::move(dataset), options));
    warn_about_scales(*context.log, inputs.front().dataset.name, inputs.front().typical_size,
                      inputs.back().dataset.name, inputs.back().typical_size);
  }
  return inputs;
}

std::optional<Index> shared_features(std::span<const Inspection> inputs) {
  if (inputs.size() < 2) return {};
  std::unordered_map<std::string, Index> counts;
  for (const Inspection& input : inputs) {
    if (input.dataset.features.empty()) return {};
    std::set<std::string> names;
    for (const std::string& name : input.dataset.features) names.insert(damaged_form(name));
    for (const std::string& name : names) ++counts[name];
  }
  return std::ranges::count_if(counts, [&](const auto& entry) { return entry.second == std::ssize(inputs); });
}

Suggestion suggest_run(std::span<const Inspection> inputs) {
  Suggestion run;
  const ColumnSummary* groups = likely_groups(inputs.front());
  if (inputs.size() > 1 && can_be_aligned(inputs)) {
    run = {"To compare the inputs", inputs.size() == 2 ? "test" : "compare", std::ssize(inputs)};
    groups = nullptr;
  } else if (groups != nullptr) {
    run = {"To compare the groups in " + quoted_cell(groups->name),
           groups->levels.size() == 2 ? "test" : "compare",
           1,
           {"--by", groups->name}};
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
  add_column_options(run, inputs.first(run.inputs), groups);
  add_preparation(run, inputs.first(run.inputs));
  return run;
}

}  // namespace mmdkit

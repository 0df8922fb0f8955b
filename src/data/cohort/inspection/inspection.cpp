#include "data/cohort/inspection/inspection.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "data/cohort/assembly/alignment.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/roles.hpp"
#include "data/prepare/value_warnings.hpp"
#include "data/sources/cell_format.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {
namespace {

ColumnSummary summarise(const CellColumn& column, const ReadOptions& options) {
  ColumnSummary summary{column.name};
  NameSet levels;
  for (Index row = 0; row < column.size(); ++row) {
    const std::string cell = column.spelling(row);
    if (!is_level(column, cell, options)) {
      ++summary.missing;
      continue;
    }
    const Index level = levels.add(cell);
    if (level >= few_rows) continue;
    if (level == std::ssize(summary.levels)) summary.levels.push_back({cell});
    ++summary.levels[level].count;
  }
  summary.level_count = levels.size();
  return summary;
}

/// Collective. Whether some value above 0 is too small for an intensity that an instrument detects.
bool has_small_values(const Context& context, const RowSource& source) {
  bool has_small = false;
  visit_rows(context, source, [&](const StoredRow& row) {
    has_small = has_small || std::ranges::any_of(row.values, [](double value) {
                  return value > 0.0 && value < detection_limit;
                });
  });
  return context.comm.any(has_small);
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
                          (sizes.size() >= 10 && input.typical_size > 100.0 && input.smallest >= 0.0);
  input.seems_unlogged = is_profile && input.largest > 1000.0 && input.typical_size > 20.0;
  const bool is_wide = std::ssize(sizes) >= (input.dataset.samples_in_columns ? 20 : profile_features);
  input.zeros_seem_missing = is_wide && input.smallest == 0.0 && input.largest > detection_limit &&
                             !has_small_values(context, *input.dataset.values);
  input.seems_counts = kind_of_features(context, {&input.dataset, 1}) == FeatureKind::counts;
}

Inspection inspect(const Context& context, Dataset dataset, const ReadOptions& options) {
  Inspection input{std::move(dataset)};
  Dataset& data = input.dataset;
  for (const CellColumn& column : data.metadata) input.columns.push_back(summarise(column, options));
  for (Index j = 0; j < std::ssize(data.features); ++j) {
    const std::string& name = data.features[j];
    const bool is_label = is_near_an_end(j, std::ssize(data.features)) && hint_of(name) != NameHint::none;
    if (!is_label && (std::ssize(data.features) >= profile_features || !is_named_like_groups(name))) continue;
    CellColumn column = feature_as_column(context.comm, data, j);
    ColumnSummary summary = summarise(column, options);
    if (!is_label && summary.levels.size() > 10) continue;
    summary.is_feature = !is_label;
    input.columns.push_back(std::move(summary));
    data.metadata.push_back(std::move(column));
  }
  warn_about_distances(context, data);
  if (data.values->columns() > 0) summarise_values(context, input);
  warn_about_names(*context.log, data, /*ids_may_repeat=*/is_named_like_subject(data.names_column));
  if (input.zeros_seem_missing) {
    context.log->warn(fmt::format(
        "{}: no value lies between 0 and {:g}, like intensities with 0 for none detected; consider --na 0",
        data.name, detection_limit));
  }
  if (input.seems_unlogged && !input.seems_counts) {
    context.log->warn(
        fmt::format("{}: values reach {:g}, like unlogged intensities or counts, whose largest features "
                    "drown the rest; consider --floor 1 --transform log2",
                    data.name, input.largest));
  }
  return input;
}

}  // namespace

bool is_named_like_groups(std::string_view name) {
  const std::string key = name_key(name);
  constexpr std::array words{"condition",   "disease", "diagnosis", "treatment",
                             "stimulation", "status",  "state",     "type"};
  return hint_of(name) == NameHint::label ||
         std::ranges::any_of(words, [&](std::string_view word) { return key.ends_with(word); });
}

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
  const std::vector<std::string>& first = inputs.front().dataset.features;
  if (first.empty()) return {};
  std::vector<bool> shared(first.size(), true);
  for (const Inspection& input : inputs.subspan(1)) {
    if (input.dataset.features.empty()) return {};
    if (input.dataset.features == first) continue;
    const std::vector<Index> partners = pair_names(first, input.dataset.features);
    for (std::size_t j = 0; j < first.size(); ++j) shared[j] = shared[j] && partners[j] >= 0;
  }
  return std::ranges::count(shared, true);
}

}  // namespace mmdkit

#pragma once

#include "data/cohort/assembly/assembly.hpp"

namespace mmdkit {

struct Level {
  std::string name;
  Index count = 0;
};

/// A column of metadata, or a feature that is named like one.
struct ColumnSummary {
  std::string name;
  /// The first levels, in order of appearance, and the number of all.
  std::vector<Level> levels;
  Index level_count = 0;
  Index missing = 0;
  /// True if it counts as a feature until an option names it.
  bool is_feature = false;
};

/// Fewer features than this are more likely measurements of several kinds than an expression profile.
inline constexpr Index profile_features = 50;

/// True for a name such as "condition", "disease_state" or "cell type".
bool is_named_like_groups(std::string_view name);

/// What one input holds.
struct Inspection {
  /// Its metadata include the features among `columns`.
  Dataset dataset;
  std::vector<ColumnSummary> columns;

  Index missing_cells = 0;
  Index samples_with_missing = 0;
  Index features_with_missing = 0;
  Index infinite_cells = 0;
  bool blanks_may_be_zeros = false;
  /// The range of the finite values, or NaN if there are none.
  double smallest = not_a_number;
  double largest = not_a_number;
  /// The median over the features of the size of their largest value, which no outlier moves.
  double typical_size = not_a_number;
  bool seems_counts = false;
  /// The values are intensities, with 0 where none was detected.
  bool zeros_seem_missing = false;
  /// The paths of an h5ad file's other matrices.
  std::vector<std::string> other_matrices;
  /// There are many features, with values in the thousands.
  bool seems_unlogged = false;
};

/// Collective. One pass over each input's values, or two. Warns of what usually goes wrong, within and
/// between inputs.
std::vector<Inspection> inspect_datasets(const Context& context, std::vector<Dataset> datasets,
                                         const ReadOptions& options);

/// How many feature names all inputs have, or nothing unless there are several and all name their features.
std::optional<Index> shared_features(std::span<const Inspection> inputs);

/// A run that the inputs allow.
struct Suggestion {
  /// One sentence that leads up to the command line.
  std::string purpose;
  std::string command;
  /// How many of the inputs it takes, from the first on.
  Index inputs = 1;
  /// The column of the groups, unless the inputs are the groups.
  std::string by;
  /// What follows the inputs: only what a run does not choose by itself.
  std::vector<std::string> arguments;
};

/// Collective. Finds the likely groups, and lets the request's `choices` say what a test of them would
/// choose. `parts` hold the inputs as they were read.
Suggestion suggest_run(const Context& context, std::span<const Inspection> inputs, CohortParts parts,
                       CohortRequest request);

}  // namespace mmdkit

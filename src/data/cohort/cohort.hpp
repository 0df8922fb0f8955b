#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "base/packed_indices.hpp"
#include "data/prepare/recipe.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

/// A category for each row.
struct Factor {
  /// The column that it came from. Empty if it was not asked for, or if the levels are whole inputs.
  std::string column;
  std::vector<std::string> levels;
  /// Positions in `levels`; -1 is a missing value.
  PackedIndices codes;
  /// True if the format or the caller calls the column a category, even if its levels are numbers.
  bool is_declared = false;

  [[nodiscard]] bool empty() const { return codes.empty(); }
  /// The rows of a level, provided that the rows are sorted by level.
  [[nodiscard]] Range rows_of(Index level) const {
    const auto [first, last] = std::equal_range(codes.begin(), codes.end(), level);
    return {first - codes.begin(), last - codes.begin()};
  }
};

/// The categories of a cohort's rows. Each factor is empty, or has a code for every row.
struct RowFactors {
  /// X is level 0. No row lacks a group.
  Factor groups;
  /// These factors are empty unless asked for. No row lacks a stratum or subject, but a row may lack a label,
  /// outcome or sampling weight.
  Factor strata;
  Factor subjects;
  Factor labels;
  Factor outcomes;
  Factor weights;
  /// A screen's parts and decoys are empty unless asked for. No row lacks a part, but a row may lack a decoy.
  Factor parts;
  Factor decoys;
  /// What the values may be associated with. No row lacks one.
  std::vector<Factor> terms;
  /// Columns that only a report shows. A row may lack any.
  std::vector<Factor> shown;
};

/// The prepared rows of all inputs, pooled, and sorted by group: what an analysis starts from. Within a
/// group the rows keep their input order. The values are finite, and every rank can read all the rest.
struct Cohort : RowFactors {
  SourcePointer values;
  /// The names are empty where the inputs have none; see sample_name and feature_name.
  std::vector<std::string> samples;
  std::vector<std::string> features;
  /// The symbols of the first input, as Dataset has them.
  std::vector<std::array<std::string, 2>> symbols;
  /// Under ReadOptions::distributes_ids this may stand for `samples`. Only the main thread may call it.
  std::function<std::string(Index row)> distributed_sample;

  /// Where each row stood in its own input, counting the rows that were dropped.
  PackedIndices input_rows;
  /// How many rows each input had.
  std::vector<Index> input_sizes;
  /// The ids of all rows of the first input, dropped or not. Empty if it names none.
  std::vector<std::string> first_input_samples;
  /// The value of the result's key `inputs`: shapes, checksums and all that was dropped.
  Value inputs;
  Recipe recipe;
  /// The columns are the rows again, and not features.
  bool is_gram = false;
  /// The rows of the request's `points_file`, or null.
  std::shared_ptr<const Cohort> points;

  [[nodiscard]] Index rows() const { return values->rows(); }
  [[nodiscard]] Range group_rows(Index level) const { return groups.rows_of(level); }
  [[nodiscard]] bool names_samples() const { return distributed_sample || !samples.empty(); }
  [[nodiscard]] std::string sample_name(Index row) const {
    if (distributed_sample) return distributed_sample(row);
    return samples.empty() ? std::to_string(input_rows[row]) : samples[row];
  }
  [[nodiscard]] std::string feature_name(Index column) const {
    return features.empty() ? std::to_string(column) : features[column];
  }
};

}  // namespace mmdkit

#pragma once

#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"
#include "data/cohort/roles/name_hints.hpp"

// What the columns of metadata give away about how the samples were collected.

namespace mmdkit {

/// Whether all levels are like 0 and 1, or yes and no.
bool holds_answers(const Factor& column);
/// Whether all levels are numbers, and some are not whole.
bool holds_fractions(const Factor& column);
/// Whether all levels are numbers, or all are dates.
bool holds_quantities(const Factor& column);
/// True for numbers that are too many or too finely spaced to be the codes of categories.
bool is_measurement(const Factor& column);

/// How a column's levels fall on the groups. A unit is the rows of one level in one group.
struct Crossing {
  Crossing(const Factor& column, const Factor& groups);

  /// Whether each level lies in one group, which chance would bring about less than once in a hundred times.
  [[nodiscard]] bool is_nested_beyond_chance() const;

  /// Whether two groups, and half of all, have so many units.
  [[nodiscard]] bool has_units(Index fewest) const;

  /// The number of rows with both a level and a group.
  Index rows = 0;
  Index units = 0;
  /// The rows of the levels that occur in several groups.
  Index mixed_rows = 0;
  /// The numbers of rows and of units in each group.
  std::vector<Index> rows_in;
  std::vector<Index> units_in;
};

/// Whether each level lies in one group, as those of replicates do, and chance does not explain that.
bool is_nested_like_subjects(const Factor& column, const Factor& groups);

/// The columns of metadata that all inputs have, for the rows in use, if their values vary and recur.
std::vector<Factor> metadata_factors(const Pool& pool, const ReadOptions& options);

/// Whether the ids or a column tie most rows to a few of another group, as in a paired design. The pool has
/// two groups.
bool has_matched_groups(const Pool& pool);

}  // namespace mmdkit

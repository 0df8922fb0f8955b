#pragma once

#include "base/log.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"

// What the columns of metadata give away about how the samples were collected.

namespace mmdkit {

/// True for a name such as "donor", "Patient ID" or "mouse".
bool is_named_like_subject(std::string_view name);
/// True for a name such as "batch", "site" or "pair".
bool is_named_like_block(std::string_view name);

/// True for a name such as "condition", "disease_state" or "cell type".
bool is_named_like_groups(std::string_view name);

/// Whether all levels are numbers, or all are dates.
bool holds_quantities(const Factor& column);
/// True for numbers that are too many or too finely spaced to be the codes of categories.
bool is_measurement(const Factor& column);

/// How a column's levels fall on the groups. A unit is the rows of one level in one group.
struct Crossing {
  Crossing(const Factor& column, const Factor& groups);

  /// The number of rows with both a level and a group.
  Index rows = 0;
  Index units = 0;
  /// The rows of the levels that occur in several groups.
  Index mixed_rows = 0;
  /// The numbers of rows and of units in each group.
  std::vector<Index> rows_in;
  std::vector<Index> units_in;
};

/// The columns of metadata that all inputs have, for the rows in use, if their values vary and recur.
std::vector<Factor> metadata_factors(const Pool& pool, const ReadOptions& options);

/// The column that seems to say whose replicates the rows are, or null. It is named like that, or else each
/// of its levels lies in one group, which chance does not explain.
const Factor* replicated_subjects(std::span<const Factor> columns, const Factor& groups);

/// Whether the ids or a column tie most rows to a few of another group, as in a paired design. The pool has
/// two groups.
bool has_matched_groups(const Pool& pool);

/// Warns if the rows seem to be replicates, and the request has no subjects.
void warn_about_replicates(Log& log, const Pool& pool, const CohortRequest& request);

}  // namespace mmdkit

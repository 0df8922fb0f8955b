#pragma once

#include "data/cohort/assembly/sheet.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"
#include "data/columns/column_types.hpp"
#include "parallel/rounds.hpp"

// Moves an input's columns between its features and its metadata, as a request says.

namespace mmdkit {

/// The columns that --type names.
std::vector<std::string> typed_columns(const CohortRequest& request);

bool asks_for_all_categories(const CohortRequest& request);

/// The names of the columns that a reader must return as metadata.
std::vector<std::string> metadata_columns(const CohortRequest& request, std::span<const Sheet> sheets);

/// The text columns of a table that are not among `with_roles`.
std::vector<std::string> spare_columns(const Dataset& input, std::span<const std::string> with_roles);

/// Collective. One feature's values as a column of metadata.
CellColumn feature_as_column(const Communicator& comm, const Dataset& dataset, Index feature);

/// Collective. Turns the features of exactly these names into metadata.
void move_to_metadata(const Communicator& comm, Dataset& dataset, std::span<const std::string> names);

/// Collective. Does for any data set what a table's reader does for its own: features that `text_columns`
/// names become metadata, and the column `id` names the samples.
void take_named_columns(const Communicator& comm, Dataset& dataset, const std::string& id,
                        std::span<const std::string> text_columns);

/// Adds the columns of metadata that --type calls numbers or dates to the features. Throws a usage error if
/// it names a column that no input has.
void add_typed_features(LocalWork& work, std::span<Dataset> inputs, const CohortRequest& request);

/// The levels of a column as a category: spellings that differ only by letter case are one, and a missing
/// cell is a level unless --missing drops it.
Factor category_levels(const Factor& column, const CohortRequest& request);

/// Adds the features COLUMN=LEVEL to every input, for the columns that --categorical or --type calls
/// categories and the levels of the rows in use.
void add_indicators(LocalWork& work, Log& log, Pool& pool, const CohortRequest& request);

}  // namespace mmdkit

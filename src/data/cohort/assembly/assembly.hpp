#pragma once

#include "data/cohort/assembly/sheet.hpp"
#include "data/cohort/cohort.hpp"
#include "data/cohort/cohort_request.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// All that the files of a request hold.
struct CohortParts {
  std::vector<Dataset> inputs;
  std::vector<Sheet> sheets;
  /// Empty keeps all features.
  std::vector<std::string> listed_features;
  /// The features to keep after the transforms. Empty keeps all.
  std::vector<std::string> subset;
};

/// The names of the columns that are never features under this request.
std::vector<std::string> metadata_columns(const CohortRequest& request, std::span<const Sheet> sheets);

/// Collective. One feature's values as a column of metadata.
CellColumn feature_as_column(const Communicator& comm, const Dataset& dataset, Index feature);

/// Collective. Gives a data set's columns the roles that a table's reader gives its own: features that
/// `text_columns` names become metadata, and the column `id` names the samples.
void assign_roles(const Communicator& comm, Dataset& dataset, const std::string& id,
                  std::span<const std::string> text_columns);

/// Collective. Joins, selects, aligns and prepares. Opens no file.
Cohort assemble_cohort(const Context& context, CohortParts parts, const CohortRequest& request);

/// Collective. Throws an input error that names the first sample for which the distance is not defined.
void require_rows_for(const Context& context, const Cohort& cohort, Distance distance);

}  // namespace mmdkit

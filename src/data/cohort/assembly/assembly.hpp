#pragma once

#include "data/cohort/assembly/features.hpp"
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

/// Collective. Joins the parts, whose inputs it takes, gives the columns their roles, selects and aligns.
/// What it chooses unasked, the preparation among it, is added to the request. Opens no file.
Pool assemble_pool(const Context& context, CohortParts& parts, CohortRequest& request);

/// Collective. Assembles the pool and prepares its values.
Cohort assemble_cohort(const Context& context, CohortParts parts, CohortRequest& request);

/// Collective. Throws an input error that names the first sample for which the distance is not defined.
void require_rows_for(const Context& context, const Cohort& cohort, Distance distance);

}  // namespace mmdkit

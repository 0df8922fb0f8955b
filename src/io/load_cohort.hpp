#pragma once

#include "data/assembly.hpp"

namespace mmdkit {

/// Reads the files that a request names, and does nothing else with them.
CohortParts read_cohort_parts(const Context& context, const CohortRequest& request);

/// Reads, joins, selects, aligns and prepares the inputs.
Cohort load_cohort(const Context& context, const CohortRequest& request);

}  // namespace mmdkit

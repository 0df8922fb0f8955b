#pragma once

#include "data/cohort/assembly.hpp"
#include "io/reader.hpp"

namespace mmdkit {

using DatasetReader = std::function<Dataset(const Context&, const InputSpec&, const ReadOptions&)>;

/// Reads the files that a request names, and does nothing else with them.
CohortParts read_cohort_parts(const Context& context, const CohortRequest& request,
                              const DatasetReader& read = read_dataset);

/// Reads, joins, selects, aligns and prepares the inputs.
Cohort load_cohort(const Context& context, const CohortRequest& request);

}  // namespace mmdkit

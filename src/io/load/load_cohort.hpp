#pragma once

#include "data/cohort/assembly/assembly.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/inspection/inspection.hpp"
#include "io/reader.hpp"

namespace mmdkit {

using DatasetReader = std::function<Dataset(const Context&, const InputSpec&, const ReadOptions&)>;

/// Reads the files that a request names, and does nothing else with them.
CohortParts read_cohort_parts(const Context& context, const CohortRequest& request,
                              const DatasetReader& read = read_dataset);

/// Reads, joins, selects, aligns and prepares the inputs.
Cohort load_cohort(const Context& context, const CohortRequest& request);

struct Inspected {
  std::vector<Inspection> inputs;
  Suggestion suggestion;
};

/// Collective. Reads and inspects the inputs of a request, with its sheets joined. The request is completed:
/// a .cls file among the inputs becomes a sheet, and an HDF5 file with several matrices becomes those that
/// can be read.
Inspected inspect_files(const Context& context, CohortRequest& request);

}  // namespace mmdkit

#pragma once

#include "data/cohort/cohort_request.hpp"
#include "data/cohort/inspection.hpp"

namespace mmdkit {

/// Collective. Reads and inspects the inputs of a request, with its sheets joined. The request is completed:
/// a .cls file among the inputs becomes a sheet, and an HDF5 file with several matrices becomes those that
/// can be read.
std::vector<Inspection> inspect_files(const Context& context, CohortRequest& request);

}  // namespace mmdkit

#pragma once

#include "data/cohort/cohort.hpp"
#include "data/cohort/cohort_request.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Collective. The rows of the request's `points_file`, with the recipe's features, prepared by it.
Cohort load_points(const Context& context, const CohortRequest& request, const Recipe& recipe);

}  // namespace mmdkit

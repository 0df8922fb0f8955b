#pragma once

#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Collective. Checks the pool's values, and leaves them finite and prepared. Returns a checksum of each
/// input's values in use, as they were before. `subset` holds the names in the request's `subset_file`.
///
/// With nothing to do this is one pass over the values, and each step adds one or two.
std::vector<std::uint64_t> prepare_values(const Context& context, Pool& pool, const CohortRequest& request,
                                          std::span<const std::string> subset);

}  // namespace mmdkit

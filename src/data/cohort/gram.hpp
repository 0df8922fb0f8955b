#pragma once

#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"
#include "parallel/context.hpp"

// An input that is a Gram matrix, with a row and a column for each sample.

namespace mmdkit {

/// Throws a usage error for what a Gram matrix does not allow: several inputs, or changes to its values.
void check_gram_request(const CohortRequest& request);

/// Makes the pool's columns follow its rows: by name if they bear the rows' names, and otherwise by position.
/// Throws an input error unless the matrix is square.
void take_gram_columns(Pool& pool);

/// Collective. Throws an input error unless the values are symmetric, to five digits, and could be a kernel.
void check_gram_values(const Context& context, const Pool& pool);

}  // namespace mmdkit

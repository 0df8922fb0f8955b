#pragma once

#include "data/cohort/cohort.hpp"
#include "mmdkit/kernel.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Collective. Throws an input error that names the first sample for which the distance is not defined.
void require_rows_for(const Context& context, const Cohort& cohort, Distance distance);

}  // namespace mmdkit

#pragma once

#include "data/cohort/cohort.hpp"
#include "mmdkit/kmm.hpp"
#include "parallel/context.hpp"

namespace mmdkit::weighting {

/// Collective. The weights, ridge and multiplier in the result.json of an earlier run. Throws unless that run
/// had the cohort's samples and these options.
KmmResult read_earlier_fit(const Context& context, const std::string& file, const Cohort& cohort,
                           const Record& options);

}  // namespace mmdkit::weighting

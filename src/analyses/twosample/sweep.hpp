#pragma once

#include "inference/design.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Throws a usage error for an empty grid and the like. It reads no data, so call it first.
void validate(const SweepOptions& options);

/// The test under many kernels and bandwidths, from one pass over the distances.
SweepResult sweep(const Context& context, const TwoSamples& samples, const SweepOptions& options);

}  // namespace mmdkit

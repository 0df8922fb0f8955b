#pragma once

#include <vector>

#include "inference/design.hpp"
#include "kernel/kernel.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Collective. f(z) = mean k(x, z) - mean k(y, z), with the means over the design's units, at each of the
/// rows. Those past the design's own are further points. One pass, in O(N (N + points) d).
std::vector<double> witness_values(const Context& context, const SourcePointer& rows, const Design& design,
                                   const Kernel& kernel, Precision precision);

}  // namespace mmdkit

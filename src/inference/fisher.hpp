#pragma once

#include "base/index.hpp"

namespace mmdkit {

/// Fisher's exact test of x among m against y among n, two-sided: the chance of all outcomes that are no
/// likelier than the observed one. Never below 1e-300.
double fisher_p_value(Index x, Index m, Index y, Index n);

}  // namespace mmdkit

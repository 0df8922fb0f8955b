#pragma once

#include "base/index.hpp"

namespace mmdkit {

/// Runs rounds of independent float64 multiply-adds in registers, and returns the floating-point operations
/// done. Timing it gives the core's peak rate.
Index run_multiply_adds(Index rounds);

}  // namespace mmdkit

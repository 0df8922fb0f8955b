#pragma once

#include <functional>

#include "base/index.hpp"

namespace mmdkit {

/// Calls work(item, thread) for item = 0, ..., count - 1, which threads take in order as they come free.
/// Thread 0 is the caller. If items throw, the error of the lowest one is rethrown.
void parallel_for(int threads, Index count, const std::function<void(Index, int)>& work);

/// The same, but no further item is started once `seconds` have passed. Returns how many were done:
/// always the first ones, and at least one.
Index parallel_for_a_while(int threads, Index count, double seconds,
                           const std::function<void(Index, int)>& work);

}  // namespace mmdkit

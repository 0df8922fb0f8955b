#pragma once

#include "parallel/context.hpp"

namespace mmdkit {

/// The HDF5 library trusts the structure of a file, and can crash or loop for ever on one that is damaged.
/// Under this guard either ends the process with the message and exit code of a damaged input. Nothing is
/// unwound, since the heap may be corrupt. Only the main thread may use it.
///
/// All ranks meet the same damage, so the others leave the message to the one that `speaks_first`.
ReadGuard crash_guard(bool speaks_first);

}  // namespace mmdkit

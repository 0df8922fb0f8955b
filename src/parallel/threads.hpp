#pragma once

#include <functional>

#include "base/index.hpp"
#include "base/platform.hpp"

namespace mmdkit {

/// Calls work(item, thread) for item = 0, ..., count - 1, which threads take in order as they come free.
/// Thread 0 is the caller. If items throw, the error of the lowest one is rethrown.
void parallel_for(int threads, Index count, const std::function<void(Index, int)>& work);

/// Like parallel_for, for many brief calls in a row. On a busy machine, a team waits for a thread that has
/// lost its CPU far longer than such a call takes. After such a wait, calls begin on the caller's thread
/// alone.
void parallel_for_brief(int threads, Index count, const std::function<void(Index, int)>& work);

/// Like parallel_for, but no further item is started once `seconds` have passed. Returns how many were done:
/// always the first ones, and at least one. While thread 0 waits for the others, it calls `waiting` now and
/// then.
Index parallel_for_a_while(int threads, Index count, double seconds,
                           const std::function<void(Index, int)>& work,
                           const std::function<void()>& waiting = {});

/// The CPUs on which this process's threads may run. Under OMP_PROC_BIND or OMP_PLACES these are the CPUs of
/// all places: OpenMP has pinned the first thread to one of them before main.
CpuSet usable_cpus();

/// Whether OpenMP pins several threads to one CPU while others idle. It does so if told to keep them with the
/// first, and if `cpus_are_shared` with other processes, since all start from the same place.
bool pinning_crowds(bool cpus_are_shared);

/// Lets the caller and the others of a team of `threads` run on all usable CPUs. This lasts, so it is for the
/// owner of the process to call.
void unpin_threads(int threads);

/// Ends the caller's idle OpenMP threads. A forked child lacks them, and would wait for them for ever.
void dismiss_threads();

}  // namespace mmdkit

#pragma once

#include "job.hpp"

// The HDF5 library trusts a file's structure, and a damaged file can crash it or make it loop. So a call that
// reads one runs in a worker, where that is just an input error. A worker is a fresh interpreter that loads
// this module and calls serve_job. It is spawned, since a fork can deadlock beside other libraries' threads.

namespace mmdkit::bindings {

/// Has the worker that the command line `words` starts do the job, and returns its report or throws its
/// error. Of the resources it uses `log` and `cancelled`. Once cancelled, the worker has `grace_seconds` to
/// stop by itself.
Report run_in_worker(const std::vector<std::string>& words, const Job& job, const Resources& resources,
                     double grace_seconds);

/// Does the job that run_in_worker has started this process for, and ends the process.
[[noreturn]] void serve_job();

}  // namespace mmdkit::bindings

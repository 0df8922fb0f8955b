#pragma once

#include "mmdkit/report.hpp"
#include "parallel/context.hpp"

namespace mmdkit::bindings {

/// What work can ask of whoever waits for it.
struct Listener {
  Resources::LineSink log;
  std::function<bool()> cancelled;
};

using Work = std::function<Report(const Listener&, const ReadGuard&)>;

/// Does the work in a forked child, and returns its report or throws its error. There a damaged file that
/// crashes the HDF5 library, or makes it loop, is just an input error, and no HDF5 file of the caller's is
/// disturbed. Once cancelled, the child has `grace_seconds` to stop by itself.
Report in_child_process(const Work& work, const Listener& listener, double grace_seconds);

}  // namespace mmdkit::bindings

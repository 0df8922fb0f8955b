#pragma once

#include <functional>

#include "mmdkit/error.hpp"
#include "parallel/communicator.hpp"

namespace mmdkit {

/// Runs `program` on the ranks that the launcher started, and returns the exit status.
///
/// For one rank MPI is never started, which saves most of a short run's time. Otherwise the stop signals are
/// held until `program` releases them. If `program` throws, one rank prints the error and all ranks end with
/// its status. Ranks that did not meet the error, and so would wait for ever, are aborted.
Status run_on_world(const std::function<Status(const Communicator&)>& program);

}  // namespace mmdkit

#pragma once

#include <string>
#include <vector>

#include "mmdkit/error.hpp"
#include "parallel/communicator.hpp"

namespace mmdkit {

/// Collective. Parses a command line (without the program's name), runs the command and delivers its result.
Status run_session(const Communicator& comm, const std::vector<std::string>& arguments);

}  // namespace mmdkit

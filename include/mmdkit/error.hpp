#pragma once

#include <stdexcept>
#include <string>

namespace mmdkit {

/// How a run ended. The values are the exit codes of the command line.
enum class Status {
  finished = 0,
  internal_error = 1,
  bad_usage = 2,
  bad_input = 3,
  no_resource = 4,  ///< Out of memory or disk, or a failed write.
  not_converged = 5,
  difference_found = 6,
  interrupted = 75,  ///< Stopped on a signal, after a checkpoint.
};

/// What mmdkit throws. The message names the place, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

}  // namespace mmdkit

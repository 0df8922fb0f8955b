#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "cli/session.hpp"
#include "parallel/world.hpp"

namespace {

/// A write that cannot succeed must fail with a message and an exit code: not kill the process, and not land
/// in some file that was given the number of a closed standard stream.
void make_bad_writes_fail() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace

int main(int argc, char** argv) {
  make_bad_writes_fail();
  const mmdkit::Status status = mmdkit::run_on_world(
      [&](const mmdkit::Communicator& comm) {
        return mmdkit::run_session(comm, {argv + 1, argv + argc});
      },
      [](const mmdkit::Error& error) { std::fprintf(stderr, "mmdkit: %s\n", error.what()); });
  return static_cast<int>(status);
}

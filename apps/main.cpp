#include <csignal>
#include <cstdio>

#include "cli/session.hpp"
#include "parallel/world.hpp"

int main(int argc, char** argv) {
  // A closed standard output is then a failed write, with a message and an exit code.
  std::signal(SIGPIPE, SIG_IGN);
  const mmdkit::Status status = mmdkit::run_on_world(
      [&](const mmdkit::Communicator& comm) {
        return mmdkit::run_session(comm, {argv + 1, argv + argc});
      },
      [](const mmdkit::Error& error) { std::fprintf(stderr, "mmdkit: %s\n", error.what()); });
  return static_cast<int>(status);
}

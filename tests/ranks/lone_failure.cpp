// The last rank fails where the others cannot know of it, so that they would wait for ever.
#include "base/error.hpp"
#include "world.hpp"

int main() {
  return static_cast<int>(mmdkit::run_on_world([](const mmdkit::Communicator& comm) {
    if (comm.rank() == comm.size() - 1) throw mmdkit::resource_error("rank {} failed alone", comm.rank());
    return comm.sum(1) > 0 ? mmdkit::Status::finished : mmdkit::Status::internal_error;
  }));
}

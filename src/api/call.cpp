#include "api/call.hpp"

#include "base/error.hpp"
#include "kernel/simd.hpp"
#include "parallel/resources.hpp"

namespace mmdkit {

void run_call(const Resources& resources, const std::function<void(const Context&)>& work) {
  const Communicator comm =
      resources.communicator ? Communicator::duplicate(*resources.communicator) : Communicator();
  comm.together([&] {
    if (resources.threads.value_or(1) < 1 || resources.memory_bytes.value_or(1) < 1)
      throw usage_error(
          "Resources::threads and memory_bytes must be positive; leave them empty for the defaults");
    // Ranks must agree on the instruction set. One rank leaves this setting of the whole process alone.
    if (comm.size() > 1) use_simd(comm, "auto");
    Context context{.comm = comm,
                    .threads = resources.threads.value_or(default_threads(comm)),
                    .memory_bytes = comm.min(resources.memory_bytes.value_or(default_memory_bytes(comm))),
                    .cancelled = resources.cancelled};
    if (comm.is_root()) context.log = std::make_shared<Log>(resources.line_sink(), resources.progress);
    if (comm.any(resources.cancelled || resources.progress)) context.round_seconds = 0.25;
    work(context);
  });
}

}  // namespace mmdkit

#include "parallel/resources.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace mmdkit {
namespace {

struct Placement {
  std::array<char, 256> host{};
  cpu_set_t cpus{};
};

Placement own_placement() {
  Placement placement;
  gethostname(placement.host.data(), placement.host.size() - 1);
  sched_getaffinity(0, sizeof placement.cpus, &placement.cpus);
  return placement;
}

int positive_variable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::max(0, std::atoi(text));
}

}  // namespace

int default_threads(const Communicator& comm) {
  const Placement own = own_placement();
  int sharers = 0;
  for (const Placement& other : comm.all_gather(own)) {
    cpu_set_t common;
    CPU_AND(&common, &own.cpus, &other.cpus);
    if (other.host == own.host && CPU_COUNT(&common) > 0) ++sharers;
  }
  if (const int asked = positive_variable("OMP_NUM_THREADS")) return asked;
  const int available = std::max(1, CPU_COUNT(&own.cpus) / std::max(1, sharers));
  const int allocated = positive_variable("SLURM_CPUS_PER_TASK");
  return allocated > 0 ? std::min(allocated, available) : available;
}

Index default_memory_bytes(const Communicator& comm) {
  const Placement own = own_placement();
  Index neighbours = 0;
  for (const Placement& other : comm.all_gather(own)) neighbours += other.host == own.host ? 1 : 0;
  const Index physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return comm.min(physical / 4 * 3 / std::max<Index>(1, neighbours));
}

Index peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

}  // namespace mmdkit

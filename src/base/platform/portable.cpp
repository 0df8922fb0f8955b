// The answers that POSIX and the C++ library allow. A port starts as a copy of this file.
#include <sys/resource.h>
#include <sys/stat.h>

#include <thread>

#include "base/platform.hpp"

namespace mmdkit {

CpuSet cpus_of(int /*process*/) { return ~(~CpuSet() << std::thread::hardware_concurrency()); }
void run_on(const CpuSet& /*cpus*/) {}

int parent_of(int /*process*/) { return 0; }
std::string process_namespace() { return ""; }
std::string birth_of(int /*process*/) { return ""; }

Index peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return Index{usage.ru_maxrss} * 1024;  // The BSDs and Linux count kilobytes; macOS counts bytes.
}
Index allocated_bytes() { return 0; }
void release_freed_memory() {}
void advise_huge_pages(void* /*memory*/, Index /*bytes*/) {}

int open_memory_file() { return -1; }
Index modification_nanoseconds(const struct stat& status) { return status.st_mtim.tv_nsec; }

}  // namespace mmdkit

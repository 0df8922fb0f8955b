#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "base/platform.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

/// The number after `key` in the status file of a process, or 0.
Index status_figure(std::string_view process, std::string_view key) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::stoll(line.substr(key.size()));
  }
  return 0;
}

std::string whole_text(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

}  // namespace

CpuSet cpus_of(int process) {
  cpu_set_t mask{};
  sched_getaffinity(process, sizeof mask, &mask);
  CpuSet cpus;
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) cpus[cpu] = CPU_ISSET(cpu, &mask);
  return cpus;
}

void run_on(const CpuSet& cpus) {
  cpu_set_t mask{};
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (cpus[cpu]) CPU_SET(cpu, &mask);
  }
  sched_setaffinity(0, sizeof mask, &mask);
}

int parent_of(int process) { return static_cast<int>(status_figure(std::to_string(process), "PPid:")); }

std::string process_namespace() {
  std::error_code hidden;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", hidden);
  return hidden ? "" : fmt::format("{} {}", trim(whole_text("/proc/sys/kernel/random/boot_id")), space);
}

std::string birth_of(int process) {
  const std::string status = whole_text(fmt::format("/proc/{}/stat", process));
  const std::vector<std::string> fields = split(trim(status.substr(status.rfind(')') + 1)), ' ');
  constexpr std::size_t start_time = 19;  // proc(5) counts it as field 22, from before the name.
  return fields.size() <= start_time || fields.front() == "Z" ? "" : fields[start_time];
}

// getrusage would include the peak of the process that started this one.
Index peak_memory_bytes() { return status_figure("self", "VmHWM:") * 1024; }

Index allocated_bytes() {
  // The first three figures are the pages that are mapped, resident, and resident from files.
  std::array<char, 128> text{};
  const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  std::ignore = read(file, text.data(), text.size() - 1);
  close(file);
  std::array<Index, 3> pages{};
  char* next = text.data();
  for (Index& figure : pages) figure = std::strtoll(next, &next, 10);
  return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

void release_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void advise_huge_pages(void* memory, Index bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }

int open_memory_file() { return memfd_create("mmdkit", MFD_CLOEXEC); }

Index modification_nanoseconds(const struct stat& status) { return status.st_mtim.tv_nsec; }

}  // namespace mmdkit

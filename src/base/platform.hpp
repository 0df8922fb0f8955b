#pragma once

// All that mmdkit asks of an operating system beyond the calls that Unix systems share. The build takes the
// file of platform/ that is named after the system, as linux.cpp is, and portable.cpp where there is none.

#include <bitset>
#include <string>

#include "base/index.hpp"

struct stat;

namespace mmdkit {

/// One bit for each CPU, by the system's numbers.
using CpuSet = std::bitset<1024>;

/// The CPUs on which a process may run, or none if that is hidden. Process 0 is the calling thread.
CpuSet cpus_of(int process);
/// Confines the calling thread to `cpus`, where the system can.
void run_on(const CpuSet& cpus);

/// The process that started `process`, or 0 if that is unknown.
int parent_of(int process);
/// Names the running kernel and its namespace of process numbers: where two names are equal, a number means
/// one process. Empty if the system cannot say, and then `birth_of` means nothing.
std::string process_namespace();
/// The time at which a process started, which tells it from a later one of the same number. Empty if it has
/// ended.
std::string birth_of(int process);

/// The most memory that this process has held so far.
Index peak_memory_bytes();
/// The memory that this process has allocated and touched at this moment, or 0 if that is unknown. Mapped
/// files do not count. It allocates nothing itself.
Index allocated_bytes();
/// Hands memory that has been freed back to the system.
void release_freed_memory();
void advise_huge_pages(void* memory, Index bytes);

/// The descriptor of a new nameless file that lies in memory, or -1 if there can be none.
int open_memory_file();
/// The fraction of a second that belongs to `st_mtime`.
Index modification_nanoseconds(const struct stat& status);

}  // namespace mmdkit

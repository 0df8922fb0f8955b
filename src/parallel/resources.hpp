#pragma once

#include "parallel/communicator.hpp"

namespace mmdkit {

/// Collective. The CPUs that this rank may use, divided among the ranks of its node that may use them too.
/// OMP_NUM_THREADS takes precedence, and SLURM_CPUS_PER_TASK is an upper limit.
int default_threads(const Communicator& comm);

/// Collective. The smallest share of its node's memory that any rank has.
Index default_memory_bytes(const Communicator& comm);

/// The most memory that this process has held so far.
Index peak_memory_bytes();

}  // namespace mmdkit

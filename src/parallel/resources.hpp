#pragma once

#include <string>
#include <vector>

#include "base/memory_budget.hpp"
#include "base/platform.hpp"
#include "parallel/communicator.hpp"

namespace mmdkit {

/// Collective. The CPUs that this rank may use, divided among the ranks of its node that may use them too.
/// OMP_NUM_THREADS takes precedence; SLURM_CPUS_PER_TASK and a control group's quota are upper limits.
int default_threads(const Communicator& comm);

/// Collective. The smallest part that any rank has of its node's memory, its Slurm allocation and its control
/// group's limit, less a margin.
Index default_memory_bytes(const Communicator& comm);

/// Collective. Undoes OpenMP's pinning where it would leave CPUs idle. Only the owner of the process calls
/// it.
void unpin_crowded_threads(const Communicator& comm, int threads);

/// Collective.
Index most_ranks_on_a_node(const Communicator& comm);

/// The memory to request for one rank, so that its default memory is at least `memory_bytes`.
Index allocation_for(Index memory_bytes);

/// Collective. The mistakes that the way of launching suggests, each with its remedy.
std::vector<std::string> launch_mistakes(const Communicator& comm, int threads);

}  // namespace mmdkit

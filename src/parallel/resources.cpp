#include "parallel/resources.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstdlib>

#include "base/text.hpp"
#include "parallel/cgroup.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

constexpr Index megabyte = Index{1} << 20;

struct Placement {
  std::array<char, 256> host{};
  std::array<std::byte, sizeof(CpuSet)> cpu_bits{};
  int threads = 0;

  [[nodiscard]] CpuSet cpus() const { return std::bit_cast<CpuSet>(cpu_bits); }

  auto fields() { return std::tie(host, cpu_bits, threads); }
};

/// This rank among those of its node.
struct NodeLayout {
  Index own_cpus = 0;
  Index ranks = 0;
  /// The number, threads and CPUs of the ranks that may run on this rank's CPUs, itself included.
  Index sharers = 0;
  Index shared_threads = 0;
  Index shared_cpus = 0;
};

Index cpu_count(const CpuSet& cpus) { return std::max<Index>(1, static_cast<Index>(cpus.count())); }

NodeLayout node_layout(const Communicator& comm, int threads = 0) {
  const CpuSet cpus = usable_cpus();
  Placement own{.cpu_bits = std::bit_cast<decltype(own.cpu_bits)>(cpus), .threads = threads};
  gethostname(own.host.data(), own.host.size() - 1);

  NodeLayout node{.own_cpus = cpu_count(cpus)};
  CpuSet shared = cpus;
  for (const Placement& other : comm.all_gather(own)) {
    if (other.host != own.host) continue;
    ++node.ranks;
    if ((cpus & other.cpus()).none()) continue;
    ++node.sharers;
    node.shared_threads += other.threads;
    shared |= other.cpus();
  }
  node.shared_cpus = cpu_count(shared);
  return node;
}

/// The value of an environment variable, or 0 if it is not set to a positive number.
Index positive_variable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::clamp<Index>(std::atoll(text), 0, Index{1} << 30);
}

/// The memory that Slurm gives each rank. It is 0 outside Slurm, and for a job that has whole nodes.
Index slurm_bytes_per_rank(Index ranks_on_node) {
  if (const Index per_node = positive_variable("SLURM_MEM_PER_NODE"))
    return per_node * megabyte / ranks_on_node;
  const Index per_task = positive_variable("SLURM_CPUS_PER_TASK");
  const Index cpus = per_task > 0 ? per_task : positive_variable("SLURM_CPUS_ON_NODE") / ranks_on_node;
  return positive_variable("SLURM_MEM_PER_CPU") * megabyte * std::clamp<Index>(cpus, 1, 1024);
}

/// Exceeding an allocation kills the job, so a tenth of it is left for what the estimates miss.
Index usable_part(Index allocation_bytes) {
  return std::max(allocation_bytes / 4, allocation_bytes / 10 * 9 - overhead_bytes);
}

/// Whether Open MPI's mpirun has taken CPUs from this rank.
bool bound_by_mpirun(Index own_cpus) {
  if (std::getenv("OMPI_MCA_orte_bound_at_launch") != nullptr) return true;
  if (std::getenv("PRTE_LAUNCHED") == nullptr) return false;
  // Version 5 does not say, so compare with the launcher's CPUs. It is the parent of the process group's
  // leader, even if a script stands between.
  const int launcher = parent_of(getpgrp());
  const CpuSet cpus = launcher == 0 ? CpuSet() : cpus_of(launcher);
  return cpus.none() || cpu_count(cpus) > own_cpus;
}

std::string cpu_mistake(const NodeLayout& node, int threads) {
  const Index machine_cpus = sysconf(_SC_NPROCESSORS_ONLN);
  const bool is_bound = node.own_cpus < machine_cpus;
  if (is_bound && threads > node.own_cpus) {
    return fmt::format(
        "{} threads are bound to {}; give mpirun --bind-to none or srun --cpus-per-task={}, or lower "
        "--threads",
        threads, node.own_cpus == 1 ? "one core" : count_of(node.own_cpus, "CPU"), threads);
  }
  if (node.shared_threads > node.shared_cpus) {
    return fmt::format(
        "a node runs {} threads on {}, which slows them all; use fewer ranks, or lower --threads",
        node.shared_threads, count_of(node.shared_cpus, "CPU"));
  }
  const Index allocated = positive_variable("SLURM_CPUS_PER_TASK");
  const Index due = allocated > 0                            ? allocated
                    : std::getenv("SLURM_JOB_ID") != nullptr ? 0
                                                             : machine_cpus / node.ranks;
  if (is_bound && due >= 2 * node.own_cpus && (allocated > 0 || bound_by_mpirun(node.own_cpus))) {
    return fmt::format(
        "a rank is bound to {} of the {} that it could use; give mpirun --bind-to none or srun "
        "--cpus-per-task={}",
        node.own_cpus, count_of(due, "CPU"), due);
  }
  return "";
}

std::string joining_mistake(const Communicator& comm) {
  if (comm.size() > 1) return "";
  const auto largest = [](std::initializer_list<const char*> names) {
    return positive_variable(*std::ranges::max_element(names, {}, positive_variable));
  };
  const Index copies = largest({"SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"});
  // Cray's launchers and plain PMIx may give a copy its own number alone, or the number of those on its node.
  if (copies > 1 || largest({"PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE"}) > 0 ||
      positive_variable("PALS_LOCAL_SIZE") > 1) {
    return fmt::format(
        "{} copies were started, but MPI did not join them, so each does all the work; use srun --mpi=pmix "
        "or the type that your MPI needs (MMDKIT_MPI sets it in the job scripts), or the mpirun of the MPI "
        "that mmdkit was built with",
        copies > 1 ? std::to_string(copies) : "several");
  }
  const Index tasks = positive_variable("SLURM_NTASKS");
  if (copies == 1 || tasks <= 1) return "";
  return fmt::format(
      "the job has {} tasks, but this is one rank that MPI joins to no other; start it with srun --mpi=pmix",
      tasks);
}

/// The control groups' limits are read once, since that takes as long as a small test.
const CgroupLimits& own_limits() {
  static const CgroupLimits limits = cgroup_limits();
  return limits;
}

}  // namespace

int default_threads(const Communicator& comm) {
  const NodeLayout node = node_layout(comm);
  if (const Index asked = positive_variable("OMP_NUM_THREADS"))
    return static_cast<int>(std::min<Index>(asked, 1024));
  Index threads = node.own_cpus / std::max<Index>(1, node.sharers);
  if (const Index allocated = positive_variable("SLURM_CPUS_PER_TASK"))
    threads = std::min(threads, allocated);
  if (const std::optional<Index> quota = own_limits().cpus) threads = std::min(threads, *quota / node.ranks);
  return static_cast<int>(std::max<Index>(1, threads));
}

Index default_memory_bytes(const Communicator& comm) {
  const Index ranks = node_layout(comm).ranks;
  Index bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 3 / ranks;
  if (const Index allocated = slurm_bytes_per_rank(ranks)) bytes = std::min(bytes, usable_part(allocated));
  if (const auto limit = own_limits().memory_bytes) bytes = std::min(bytes, usable_part(*limit / ranks));
  return comm.min(bytes);
}

void unpin_crowded_threads(const Communicator& comm, int threads) {
  if (pinning_crowds(node_layout(comm).sharers > 1)) unpin_threads(threads);
}

Index most_ranks_on_a_node(const Communicator& comm) { return comm.max(node_layout(comm).ranks); }

Index allocation_for(Index memory_bytes) { return divide_up(memory_bytes + overhead_bytes, 9) * 10; }

std::vector<std::string> launch_mistakes(const Communicator& comm, int threads) {
  // The ranks of a job are mostly placed alike, so the first that has a complaint speaks for all.
  const std::vector<std::string> by_rank = comm.all_gather(cpu_mistake(node_layout(comm, threads), threads));
  const auto first = std::ranges::find_if_not(by_rank, &std::string::empty);
  std::vector<std::string> mistakes{joining_mistake(comm), first == by_rank.end() ? "" : *first};
  std::erase(mistakes, "");
  return mistakes;
}

}  // namespace mmdkit

#include "commands/running/dry_run.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "parallel/rehearsal.hpp"
#include "parallel/resources.hpp"

namespace mmdkit {
namespace {

constexpr Index megabyte = Index{1} << 20;
/// A job that would take longer is advised to ask for more nodes.
constexpr double longest_job_seconds = 12 * 3600.0;

/// The time that the work would still take, or nothing until a stage has been timed that would go on for a
/// while. Shorter stages run to their end, and so do those that only prepare, unless they take long.
std::optional<double> seconds_still_needed(const Pace& pace, Index passes) {
  const double left =
      pace.seconds_left + static_cast<double>(passes - 1) * (pace.seconds_done + pace.seconds_left);
  if (pace.seconds_done > (pace.prepares ? 20.0 : 1.5) && left > (passes > 1 ? 2.0 : 10.0)) return left;
  return {};
}

struct Allocation {
  Index nodes = 1;
  Index ranks_per_node = 1;
  Index threads = 1;
  Index rank_bytes = 0;
  double seconds = 0.0;
};

std::vector<std::string> sbatch_lines(const Allocation& allocation) {
  // The limit is half as much again as the estimate, plus time to start and to checkpoint.
  const auto minutes = static_cast<Index>(std::ceil(1.5 * allocation.seconds / 60.0)) + 5;
  const Index cpu_megabytes = divide_up(allocation_for(allocation.rank_bytes), allocation.threads * megabyte);
  return {fmt::format("#SBATCH --nodes={}", allocation.nodes),
          fmt::format("#SBATCH --ntasks-per-node={}", allocation.ranks_per_node),
          fmt::format("#SBATCH --cpus-per-task={}", allocation.threads),
          fmt::format("#SBATCH --mem-per-cpu={}M", cpu_megabytes),
          fmt::format("#SBATCH --time={:02}:{:02}:00", minutes / 60, minutes % 60)};
}

std::string summary_of(const Context& context, const Allocation& here, const Allocation& asked) {
  const double cpu_seconds = here.seconds * context.comm.size() * static_cast<double>(here.threads);
  std::string text = fmt::format(
      "Dry run on {} of {}; nothing was written.\nMemory per rank: about {}\nEstimated time:  about {} ({} "
      "of CPU time)\n\n",
      count_of(context.comm.size(), "rank"), count_of(here.threads, "thread"), size_text(here.rank_bytes),
      duration_text(here.seconds), duration_text(cpu_seconds));
  text += asked.nodes == here.nodes
              ? "For this layout, ask Slurm for:\n"
              : fmt::format("To finish in about {}, if the speed grows with the nodes, ask Slurm for:\n",
                            duration_text(asked.seconds));
  return text + join(sbatch_lines(asked), "\n") + '\n';
}

}  // namespace

Report dry_run(Context context, Index passes, const std::function<void(const Context&)>& work) {
  const Communicator& comm = context.comm;
  const Log& log = *context.log;
  context.round_seconds = 0.4;
  const auto rehearsal = std::make_shared<Rehearsal>(context.log);
  if (passes == 1) context.rehearsal = rehearsal;
  const Index bytes_at_start = std::min(peak_memory_bytes(), overhead_bytes);
  std::optional<double> seconds_left;
  context.cancelled = [&, by_caller = context.cancelled] {
    if (comm.is_root() && !seconds_left) seconds_left = seconds_still_needed(log.workload().pace, passes);
    return seconds_left || (by_caller && by_caller());
  };
  // The plan counts only if stages were not reached. The others have taken the memory that they would take.
  Index planned_bytes = 0;
  try {
    work(context);
  } catch (const Error& error) {
    const bool is_own_stop = error.status() == Status::interrupted && comm.any(seconds_left.has_value());
    // A stage that was cut short leaves meaningless results, which a later stage may well refuse.
    if (!is_own_stop && !(error.status() == Status::bad_input && rehearsal->has_skipped())) throw;
    planned_bytes = bytes_at_start + log.workload().wanted_bytes;
  }

  Allocation here{.ranks_per_node = most_ranks_on_a_node(comm),
                  .threads = comm.max(context.threads),
                  .rank_bytes = comm.max(std::max(peak_memory_bytes(), planned_bytes)),
                  .seconds = log.seconds() + rehearsal->skipped_seconds() + seconds_left.value_or(0.0)};
  here.nodes = divide_up(comm.size(), here.ranks_per_node);
  Allocation asked = here;
  const double factor = std::ceil(here.seconds / longest_job_seconds);
  asked.nodes *= static_cast<Index>(factor);
  asked.seconds /= factor;
  // A run is refused under a cap that its plan does not fit, even if it would touch less.
  asked.rank_bytes = std::max(here.rank_bytes, comm.max(log.workload().wanted_bytes) / 7 * 8);
  return {.summary = summary_of(context, here, asked),
          .fields = {{"estimated_seconds", here.seconds},
                     {"estimated_memory_bytes", here.rank_bytes},
                     {"sbatch", sbatch_lines(asked)}}};
}

}  // namespace mmdkit

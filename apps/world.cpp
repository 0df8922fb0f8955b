#include "world.hpp"

#if MMDKIT_WITH_MPI
#include <mpi.h>
#endif

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/unicode.hpp"
#include "signals.hpp"

namespace mmdkit {
namespace {

using Program = std::function<Status(const Communicator&)>;

Status report(const Error& error) {
  std::fprintf(stderr, "mmdkit: %s\n", terminal_text(error.what()).c_str());
  return error.status();
}

#if MMDKIT_WITH_MPI
std::string_view variable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? "" : text;
}

/// Whether a launcher may have started other ranks. One rank does without MPI, which each of a launcher's
/// tasks can start only once. Launchers nest, as mpirun does in a shell under srun, so each has its say.
bool may_have_peers() {
  const auto started_by = [](const char* rank, const char* size) {
    return !variable(rank).empty() && variable(size) != "1";
  };
  const bool pmix_is_slurms = variable("PMIX_NAMESPACE").starts_with("slurm.pmix.");
#ifndef OPEN_MPI
  // These variables come from Cray's launchers. Open MPI would not join their ranks, but abort.
  if (started_by("PALS_RANKID", "PMI_SIZE") || started_by("ALPS_APP_PE", "PMI_SIZE")) return true;
#endif
  return started_by("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE") || started_by("PMI_RANK", "PMI_SIZE") ||
         started_by("PMIX_RANK", pmix_is_slurms ? "SLURM_STEP_NUM_TASKS" : "OMPI_COMM_WORLD_SIZE");
}

/// Whether every rank gets here in time. Higher ranks wait longer, so that the lowest one speaks.
bool all_ranks_failed(const Communicator& world) {
  const double patience_seconds = 5.0 + 5.0 * world.rank() / world.size();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  int arrived = 0;
  for (const Stopwatch clock; arrived == 0 && clock.seconds() < patience_seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    world.serve_reads();  // Another rank may need a name for the same message.
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  }
  return arrived != 0;
}

Status run_launched(const Program& program) {
  // MPI takes seconds to start on a large job, and the program decides only then what a signal means.
  hold_stop_signals();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const Communicator world = Communicator::duplicate(MPI_Comm_c2f(MPI_COMM_WORLD));
  Status status = Status::finished;
  try {
    status = program(world);
    world.broadcast(status);
  } catch (const std::exception&) {
    const Error error = as_error(std::current_exception());
    if (!all_ranks_failed(world)) MPI_Abort(MPI_COMM_WORLD, static_cast<int>(report(error)));
    status = world.is_root() ? report(error) : error.status();
  }
  ignore_stop_signals();
  MPI_Finalize();
  return status;
}
#endif

}  // namespace

Status run_on_world(const Program& program) {
#if MMDKIT_WITH_MPI
  if (may_have_peers()) return run_launched(program);
#endif
  try {
    return program({});
  } catch (const std::exception&) {
    return report(as_error(std::current_exception()));
  }
}

}  // namespace mmdkit

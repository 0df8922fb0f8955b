#include "world.hpp"

#if MMDKIT_WITH_MPI
#include <mpi.h>
#endif

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/error.hpp"
#include "base/log.hpp"

namespace mmdkit {
namespace {

using Program = std::function<Status(const Communicator&)>;

Status report(const Error& error) {
  std::fprintf(stderr, "mmdkit: %s\n", error.what());
  return error.status();
}

#if MMDKIT_WITH_MPI
bool has_launcher() {
  // Set by mpirun and srun --mpi=pmix, and by the launchers of the MPICH family.
  return std::getenv("PMIX_RANK") != nullptr || std::getenv("OMPI_COMM_WORLD_RANK") != nullptr ||
         std::getenv("PMI_RANK") != nullptr;
}

/// Whether every rank gets here in time. Higher ranks wait longer, so that the lowest one speaks.
bool all_ranks_failed(const Communicator& world) {
  const double patience_seconds = 5.0 + 5.0 * world.rank() / world.size();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  int arrived = 0;
  for (const Stopwatch clock; arrived == 0 && clock.seconds() < patience_seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  }
  return arrived != 0;
}

Status run_launched(const Program& program) {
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
  MPI_Finalize();
  return status;
}
#endif

}  // namespace

Status run_on_world(const Program& program) {
#if MMDKIT_WITH_MPI
  if (has_launcher()) return run_launched(program);
#endif
  try {
    return program({});
  } catch (const std::exception&) {
    return report(as_error(std::current_exception()));
  }
}

}  // namespace mmdkit

#include "parallel/world.hpp"

#include <mpi.h>

#include <cstdlib>
#include <thread>

#include "base/error.hpp"
#include "base/log.hpp"

namespace mmdkit {
namespace {

bool has_launcher() {
  // Set by mpirun and srun --mpi=pmix, and by the launchers of the MPICH family.
  return std::getenv("PMIX_RANK") != nullptr || std::getenv("OMPI_COMM_WORLD_RANK") != nullptr ||
         std::getenv("PMI_RANK") != nullptr;
}

/// Whether every rank gets here in time. Higher ranks wait longer, so that the lowest one speaks.
bool all_ranks_failed(MPI_Comm comm, int rank, int size) {
  const double patience_seconds = 5.0 + 5.0 * rank / size;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  int arrived = 0;
  for (const Stopwatch clock; arrived == 0 && clock.seconds() < patience_seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  }
  return arrived != 0;
}

}  // namespace

Status run_on_world(const std::function<Status(const Communicator&)>& program,
                    const std::function<void(const Error&)>& report) {
  const bool launched = has_launcher();
  Communicator world;
  if (launched) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    world = Communicator::duplicate(MPI_Comm_c2f(MPI_COMM_WORLD));
  }
  Status status = Status::finished;
  try {
    status = program(world);
    world.broadcast(status);
  } catch (const std::exception&) {
    const Error error = as_error(std::current_exception());
    status = error.status();
    const bool agreed = !launched || all_ranks_failed(MPI_COMM_WORLD, world.rank(), world.size());
    if (world.is_root() || !agreed) report(error);
    if (!agreed) MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
  }
  if (launched) {
    MPI_Finalize();
  }
  return status;
}

}  // namespace mmdkit

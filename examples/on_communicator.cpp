// The even ranks run one test while the odd ranks run another.

#include <mpi.h>

#include <Eigen/Core>
#include <cstdio>
#include <mmdkit/mmdkit.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);

  // Every rank of a communicator passes the same samples.
  const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(900, 0.0, 1.0);
  const double shift = rank % 2 == 0 ? 0.02 : 0.1;
  const auto result = mmdkit::test(x, x + shift, {}, {.communicator = MPI_Comm_c2f(half)});
  std::printf("shift %g: MMD^2 = %.17g, p = %g\n", shift, result.mmd2, result.p_value.value_or(1.0));

  MPI_Comm_free(&half);
  MPI_Finalize();
}

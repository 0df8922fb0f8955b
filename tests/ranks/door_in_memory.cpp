// door_in_memory VALUES LABEL...
// Tests a file of float64 rows, with a label for each, through the door on all ranks. Each saves its result.
#include <mpi.h>

#include <filesystem>
#include <fstream>
#include <mmdkit/run.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<double> values(std::filesystem::file_size(argv[1]) / sizeof(double));
  std::ifstream(argv[1], std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), std::ssize(values) * 8);

  const mmdkit::DataColumn::Texts labels(argv + 2, argv + argc);
  const mmdkit::Data data{
      mmdkit::DenseMatrix{values.data(), std::ssize(labels), std::ssize(values) / std::ssize(labels)},
      {{"class", labels}}};
  const mmdkit::Report report = mmdkit::run("test", {{"by", "class"}}, {{"arrays", data}},
                                            {.communicator = MPI_Comm_c2f(MPI_COMM_WORLD)});
  std::ofstream("rank" + std::to_string(rank) + ".json") << report.json();
  MPI_Finalize();
}

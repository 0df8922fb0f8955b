#include "parallel/transport.hpp"

#include "base/error.hpp"

#if MMDKIT_WITH_MPI
#include <mpi.h>

namespace mmdkit {
namespace {

/// MPI 3 counts are ints, so longer messages go in pieces.
constexpr Index piece_bytes = Index{1} << 30;

template <typename Byte, typename Action>
void for_each_piece(std::span<Byte> memory, Action action) {
  for (Index at = 0; at < std::ssize(memory); at += piece_bytes)
    action(memory.data() + at, static_cast<int>(std::min(piece_bytes, std::ssize(memory) - at)));
}

class MpiRequests final : public Transport::Requests {
 public:
  explicit MpiRequests(MPI_Comm comm) : comm_(comm) {}
  ~MpiRequests() override { MPI_Waitall(static_cast<int>(all_.size()), all_.data(), MPI_STATUSES_IGNORE); }

  void send(std::span<const std::byte> memory, int to) override {
    for_each_piece(memory, [&](const std::byte* data, int count) {
      MPI_Isend(data, count, MPI_BYTE, to, 0, comm_, &all_.emplace_back());
    });
  }

  void receive(std::span<std::byte> memory, int from) override {
    for_each_piece(memory, [&](std::byte* data, int count) {
      MPI_Irecv(data, count, MPI_BYTE, from, 0, comm_, &all_.emplace_back());
    });
  }

  void poll() override {
    int finished = 0;
    if (!all_.empty())
      MPI_Testall(static_cast<int>(all_.size()), all_.data(), &finished, MPI_STATUSES_IGNORE);
    if (finished != 0) all_.clear();
  }

 private:
  MPI_Comm comm_;
  std::vector<MPI_Request> all_;
};

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm parent) {
    MPI_Comm_dup(parent, &comm_);
    MPI_Comm_rank(comm_, &rank);
    MPI_Comm_size(comm_, &size);
  }

  ~MpiTransport() override {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(&comm_);
  }

  void max(std::span<Index> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MAX, comm_);
  }

  Index sum(Index value) override {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, comm_);
    return value;
  }

  void broadcast(std::span<std::byte> memory, int from) override {
    for_each_piece(memory,
                   [&](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, from, comm_); });
  }

  void gather(Index value, std::span<Index> all) override {
    MPI_Gather(&value, 1, MPI_INT64_T, all.data(), 1, MPI_INT64_T, 0, comm_);
  }

  std::unique_ptr<Requests> start_requests() override { return std::make_unique<MpiRequests>(comm_); }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace

std::shared_ptr<Transport> mpi_transport(int fortran_handle) {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0)
    throw usage_error("a communicator was given, but MPI is not running; call MPI_Init first");
  return std::make_shared<MpiTransport>(MPI_Comm_f2c(fortran_handle));
}

}  // namespace mmdkit
#else
std::shared_ptr<mmdkit::Transport> mmdkit::mpi_transport(int /*fortran_handle*/) {
  throw usage_error(
      "this mmdkit was built without MPI; give no communicator, or build it with MMDKIT_WITH_MPI");
}
#endif

#include "parallel/transport.hpp"

#include "base/error.hpp"

#if MMDKIT_WITH_MPI
#include <mpi.h>

#include <array>

namespace mmdkit {
namespace {

/// MPI 3 counts are ints, so longer messages go in pieces.
constexpr Index piece_bytes = Index{1} << 30;

template <typename Byte, typename Action>
void for_each_piece(std::span<Byte> memory, Action action) {
  for (Index at = 0; at < std::ssize(memory); at += piece_bytes)
    action(memory.data() + at, static_cast<int>(std::min(piece_bytes, std::ssize(memory) - at)));
}

/// Turns MPI's return codes into errors. The codes come back only if the caller's communicator has an error
/// handler that returns, as mpi4py's have. MPI promises nothing after a failure, so the first one lasts.
class MpiCalls {
 public:
  template <typename Function, typename... T>
  void operator()(Function function, T... arguments) {
    if (code_ == MPI_SUCCESS) code_ = function(arguments...);
    if (code_ == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(code_, text.data(), &length);
    throw resource_error("MPI failed: {}; other ranks may be waiting for this one, so end the job",
                         text.data());
  }

 private:
  int code_ = MPI_SUCCESS;
};

enum Tag { message_tag, read_tag, answer_tag };

/// Serves peers' reads of the bytes that this rank offers. One-sided MPI would do the same, but its windows
/// must be freed by all ranks together, even after one has failed.
class ReadServer {
 public:
  /// A read names an offer, the first byte and the number of bytes.
  using Read = std::array<Index, 3>;

  ReadServer(MpiCalls& call, Index& bytes_sent) : call_(call), bytes_sent_(bytes_sent) {}

  /// Once it is open no MPI call may block, since a peer may need an answer before it makes the matching one.
  [[nodiscard]] bool is_open() const { return is_open_; }

  Index add(const Transport::Offer& copy) {
    is_open_ = true;
    answer_.resize(Transport::most_read_bytes);
    offers_.push_back(copy);
    return std::ssize(offers_) - 1;
  }

  void serve(MPI_Comm comm) {
    while (is_open_) {
      int is_asked = 0;
      MPI_Status status;
      call_(MPI_Iprobe, MPI_ANY_SOURCE, read_tag, comm, &is_asked, &status);
      if (is_asked == 0) return;
      Read read{};
      call_(MPI_Recv, read.data(), int{sizeof read}, MPI_BYTE, status.MPI_SOURCE, read_tag, comm,
            MPI_STATUS_IGNORE);
      const auto [offer, first, count] = read;
      offers_[offer](first, std::span(answer_).first(count));
      // The peer posted its receive before it asked.
      call_(MPI_Send, answer_.data(), static_cast<int>(count), MPI_BYTE, status.MPI_SOURCE, answer_tag, comm);
      bytes_sent_ += count;
    }
  }

  void wait(MPI_Comm comm, std::span<MPI_Request> requests) {
    const auto count = static_cast<int>(requests.size());
    if (!is_open_) call_(MPI_Waitall, count, requests.data(), MPI_STATUSES_IGNORE);
    for (int finished = 0; is_open_ && finished == 0;) {
      serve(comm);
      call_(MPI_Testall, count, requests.data(), &finished, MPI_STATUSES_IGNORE);
    }
  }

 private:
  MpiCalls& call_;
  Index& bytes_sent_;
  bool is_open_ = false;
  std::vector<Transport::Offer> offers_;
  std::vector<std::byte> answer_;
};

class MpiRequests final : public Transport::Requests {
 public:
  MpiRequests(MPI_Comm comm, MpiCalls& call, ReadServer& server) : comm_(comm), call_(call), server_(server) {
    all_.reserve(2);  // A lack of memory must not part a receive from the send that goes with it.
  }

  ~MpiRequests() override {
    try {
      wait();
    } catch (const Error&) {
      // The transport's next call throws this error. No message may land in a buffer that is about to go.
      for (MPI_Request& request : all_) {
        if (request != MPI_REQUEST_NULL && MPI_Cancel(&request) == MPI_SUCCESS) MPI_Request_free(&request);
      }
    }
  }

  void send(std::span<const std::byte> memory, int to) override { send(memory, to, message_tag); }
  void receive(std::span<std::byte> memory, int from) override { receive(memory, from, message_tag); }

  void send(std::span<const std::byte> memory, int to, Tag tag) {
    for_each_piece(memory, [&](const std::byte* data, int count) {
      call_(MPI_Isend, data, count, MPI_BYTE, to, tag, comm_, &all_.emplace_back(MPI_REQUEST_NULL));
    });
  }

  void receive(std::span<std::byte> memory, int from, Tag tag) {
    for_each_piece(memory, [&](std::byte* data, int count) {
      call_(MPI_Irecv, data, count, MPI_BYTE, from, tag, comm_, &all_.emplace_back(MPI_REQUEST_NULL));
    });
  }

  void wait() { server_.wait(comm_, all_); }

  void poll() override {
    int finished = 0;
    if (!all_.empty())
      call_(MPI_Testall, static_cast<int>(all_.size()), all_.data(), &finished, MPI_STATUSES_IGNORE);
    if (finished != 0) all_.clear();
  }

 private:
  MPI_Comm comm_;
  MpiCalls& call_;
  ReadServer& server_;
  std::vector<MPI_Request> all_;
};

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm parent) {
    int is_inter = 0;
    call_(MPI_Comm_test_inter, parent, &is_inter);
    if (is_inter != 0)
      throw usage_error("an intercommunicator was given; merge its groups, or give one of them");
    call_(MPI_Comm_dup, parent, &comm_);
    call_(MPI_Comm_rank, comm_, &rank);
    call_(MPI_Comm_size, comm_, &size);
  }

  ~MpiTransport() override {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(&comm_);
  }

  void max(std::span<Index> values) override {
    collective(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, values.data(), static_cast<int>(values.size()),
               MPI_INT64_T, MPI_MAX);
  }

  Index sum(Index value) override {
    collective(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM);
    return value;
  }

  void broadcast(std::span<std::byte> memory, int from) override {
    for_each_piece(memory, [&](std::byte* data, int count) {
      collective(MPI_Bcast, MPI_Ibcast, data, count, MPI_BYTE, from);
    });
  }

  void gather(Index value, std::span<Index> all) override {
    collective(MPI_Gather, MPI_Igather, &value, 1, MPI_INT64_T, all.data(), 1, MPI_INT64_T, 0);
  }

  std::unique_ptr<Requests> start_requests() override {
    return std::make_unique<MpiRequests>(comm_, call_, server_);
  }

  Index offer(const Offer& copy) override { return server_.add(copy); }

  void ask(int peer, Index offer, Index first, std::span<std::byte> out) override {
    const ReadServer::Read read{offer, first, std::ssize(out)};
    MpiRequests requests(comm_, call_, server_);
    requests.receive(out, peer, answer_tag);
    requests.send(std::as_bytes(std::span(read)), peer, read_tag);
    requests.wait();
  }

  void serve_reads() override { server_.serve(comm_); }

 private:
  template <typename Blocking, typename Starting, typename... T>
  void collective(Blocking blocking, Starting starting, T... arguments) {
    if (!server_.is_open()) {
      call_(blocking, arguments..., comm_);
      return;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    call_(starting, arguments..., comm_, &request);
    server_.wait(comm_, {&request, 1});
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  MpiCalls call_;
  ReadServer server_{call_, bytes_sent};
};

}  // namespace

std::shared_ptr<Transport> mpi_transport(int fortran_handle) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) {
    throw usage_error(
        "a communicator was given, but MPI is not running; call mmdkit between MPI_Init and MPI_Finalize");
  }
  MPI_Comm comm = MPI_Comm_f2c(fortran_handle);
  if (comm == MPI_COMM_NULL)
    throw usage_error("the communicator is MPI_COMM_NULL; a rank that is in no group must not make the call");
  return std::make_shared<MpiTransport>(comm);
}

}  // namespace mmdkit
#else
std::shared_ptr<mmdkit::Transport> mmdkit::mpi_transport(int /*fortran_handle*/) {
  throw usage_error(
      "this mmdkit was built without MPI; give no communicator, or build it with MMDKIT_WITH_MPI");
}
#endif

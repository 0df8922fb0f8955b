#include "parallel/communicator.hpp"

#include <mpi.h>

#include "base/error.hpp"

namespace mmdkit {
namespace {

/// MPI 3 counts are ints, so longer messages go in pieces.
constexpr Index piece_bytes = Index{1} << 30;

template <typename Byte, typename Action>
void for_each_piece(std::span<Byte> memory, Action action) {
  for (Index at = 0; at < std::ssize(memory); at += piece_bytes) {
    action(memory.data() + at, static_cast<int>(std::min(piece_bytes, std::ssize(memory) - at)));
  }
}

Index all_reduce(Index value, MPI_Op operation, MPI_Comm comm) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, operation, comm);
  return value;
}

}  // namespace

struct Transfer::Requests {
  std::vector<MPI_Request> all;
};

Transfer::Transfer() : requests_(std::make_unique<Requests>()) {}
Transfer::Transfer(Transfer&& other) noexcept = default;
Transfer& Transfer::operator=(Transfer&& other) noexcept = default;
Transfer::~Transfer() = default;

void Transfer::poll() {
  std::vector<MPI_Request>& all = requests_->all;
  if (all.empty()) return;
  int finished = 0;
  MPI_Testall(static_cast<int>(all.size()), all.data(), &finished, MPI_STATUSES_IGNORE);
  if (finished != 0) all.clear();
}

void Transfer::wait() {
  std::vector<MPI_Request>& all = requests_->all;
  if (!all.empty()) MPI_Waitall(static_cast<int>(all.size()), all.data(), MPI_STATUSES_IGNORE);
  all.clear();
}

struct Communicator::Handle {
  explicit Handle(MPI_Comm parent) { MPI_Comm_dup(parent, &comm); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(&comm);
  }

  MPI_Comm comm = MPI_COMM_NULL;
  Index bytes_sent = 0;
};

Communicator Communicator::duplicate(int fortran_handle) {
  Communicator result;
  result.handle_ = std::make_shared<Handle>(MPI_Comm_f2c(fortran_handle));
  MPI_Comm_rank(result.handle_->comm, &result.rank_);
  MPI_Comm_size(result.handle_->comm, &result.size_);
  return result;
}

void Communicator::all_or_none(const std::function<void()>& work) const {
  if (size_ == 1) return work();
  Status status = Status::finished;
  std::string message;
  try {
    work();
  } catch (const std::exception&) {
    const Error error = as_error(std::current_exception());
    status = error.status();
    message = error.what();
  }
  const auto first_failed = static_cast<int>(min(status == Status::finished ? size_ : rank_));
  if (first_failed == size_) return;
  broadcast(status, first_failed);
  broadcast(message, first_failed);
  throw Error(status, message);
}

void Communicator::on_root(const std::function<void()>& work) const {
  all_or_none([&] {
    if (is_root()) work();
  });
}

Index Communicator::max(Index value) const {
  return size_ == 1 ? value : all_reduce(value, MPI_MAX, handle_->comm);
}

Index Communicator::sum(Index value) const {
  return size_ == 1 ? value : all_reduce(value, MPI_SUM, handle_->comm);
}

/// Merges up a binomial tree to the root, which then tells everyone.
template <typename T, typename Merge>
void Communicator::reduce(T& value, Merge merge) const {
  for (int distance = 1; distance < size_; distance *= 2) {
    if (rank_ % (2 * distance) != 0) {
      (void)exchange(to_bytes(value), rank_ - distance, MPI_PROC_NULL);
      break;
    }
    if (rank_ + distance < size_) merge(value, from_bytes<T>(exchange({}, MPI_PROC_NULL, rank_ + distance)));
  }
  broadcast(value);
}

void Communicator::sum(ExactSums& sums) const {
  reduce(sums, [](ExactSums& total, const ExactSums& part) { total.merge(part); });
}

void Communicator::sum(std::vector<ExactSum>& sums) const {
  reduce(sums, [](std::vector<ExactSum>& totals, const std::vector<ExactSum>& parts) {
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i].merge(parts[i]);
  });
}

void Communicator::broadcast_in_place(std::span<std::byte> memory, int from) const {
  if (size_ == 1) return;
  for_each_piece(memory,
                 [&](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, from, handle_->comm); });
}

Bytes Communicator::broadcast_bytes(Bytes bytes, int from) const {
  Index size = std::ssize(bytes);
  MPI_Bcast(&size, 1, MPI_INT64_T, from, handle_->comm);
  bytes.resize(size);
  broadcast_in_place(bytes, from);
  return bytes;
}

std::vector<Bytes> Communicator::gather_bytes(Bytes bytes) const {
  const Index size = std::ssize(bytes);
  std::vector<Index> sizes(size_);
  MPI_Gather(&size, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, 0, handle_->comm);
  std::vector<Bytes> all(is_root() ? size_ : 0);
  Transfer transfer;
  if (is_root()) {
    all[0] = std::move(bytes);
    for (int from = 1; from < size_; ++from) {
      all[from].resize(sizes[from]);
      receive(transfer, all[from], from);
    }
  } else {
    send(transfer, bytes, 0);
  }
  transfer.wait();
  return all;
}

std::vector<Bytes> Communicator::all_gather_bytes(Bytes bytes) const {
  std::vector<Bytes> all = gather_bytes(std::move(bytes));
  broadcast(all);
  return all;
}

void Communicator::send(Transfer& transfer, std::span<const std::byte> memory, int to) const {
  handle_->bytes_sent += std::ssize(memory);
  for_each_piece(memory, [&](const std::byte* data, int count) {
    MPI_Isend(data, count, MPI_BYTE, to, 0, handle_->comm, &transfer.requests_->all.emplace_back());
  });
}

void Communicator::receive(Transfer& transfer, std::span<std::byte> memory, int from) const {
  for_each_piece(memory, [&](std::byte* data, int count) {
    MPI_Irecv(data, count, MPI_BYTE, from, 0, handle_->comm, &transfer.requests_->all.emplace_back());
  });
}

void Communicator::append_on_root(Bytes& bytes) const {
  const std::vector<Index> sizes = gather<Index>(std::ssize(bytes));
  Transfer transfer;
  if (!is_root()) send(transfer, bytes, 0);
  for (int from = 1; from < std::ssize(sizes); ++from) {
    bytes.resize(bytes.size() + sizes[from]);
    receive(transfer, std::span(bytes).last(sizes[from]), from);
    transfer.wait();
  }
  transfer.wait();
}

Bytes Communicator::exchange(const Bytes& message, int to, int from) const {
  if (size_ == 1) return message;
  const Index size_out = std::ssize(message);
  Index size_in = 0;
  MPI_Sendrecv(&size_out, 1, MPI_INT64_T, to, 0, &size_in, 1, MPI_INT64_T, from, 0, handle_->comm,
               MPI_STATUS_IGNORE);
  Bytes received(size_in);
  Transfer transfer;
  receive(transfer, received, from);
  send(transfer, message, to);
  transfer.wait();
  return received;
}

Index Communicator::bytes_sent() const { return handle_ ? handle_->bytes_sent : 0; }

}  // namespace mmdkit

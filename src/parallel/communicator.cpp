#include "parallel/communicator.hpp"

#include "base/error.hpp"

namespace mmdkit {
namespace {

/// Takes a rank out of `together` once another has left it. It is not an Error, so that no handler on the way
/// catches it and goes on.
struct RankHasLeft {
  Error error;
};

std::optional<Error> failure_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const RankHasLeft&) {
    throw;
  } catch (...) {
    return as_error(std::current_exception());
  }
  return {};
}

}  // namespace

Communicator Communicator::duplicate(int fortran_handle) {
  Communicator result;
  result.transport_ = mpi_transport(fortran_handle);
  result.rank_ = result.transport_->rank;
  result.size_ = result.transport_->size;
  return result;
}

Index Communicator::agree(Index value, const std::optional<Error>& failure, bool has_left) const {
  if (size_ == 1) return value;
  // Ranks that have left come before those that only failed, and lower ranks before higher ones.
  std::array<Index, 2> votes{value, failure ? (has_left ? 2 : 1) * Index{size_} - rank_ : 0};
  transport_->max(votes);
  if (votes[1] == 0) return votes[0];

  const auto failed_rank = static_cast<int>((2 * Index{size_} - votes[1]) % size_);
  std::string message = failure ? failure->what() : "";
  std::array<Index, 2> head{failure ? static_cast<Index>(failure->status()) : 0, std::ssize(message)};
  transport_->broadcast(std::as_writable_bytes(std::span(head)), failed_rank);
  message.resize(head[1]);
  transport_->broadcast(std::as_writable_bytes(std::span(message)), failed_rank);
  const auto status = static_cast<Status>(head[0]);
  if (votes[1] > size_) throw RankHasLeft{{status, message}};
  throw Error(status, message);
}

void Communicator::all_or_none(const std::function<void()>& work) const {
  if (size_ == 1) return work();
  agree(0, failure_of(work));
}

void Communicator::on_root(const std::function<void()>& work) const {
  all_or_none([&] {
    if (is_root()) work();
  });
}

void Communicator::together(const std::function<void()>& work) const {
  if (size_ == 1) return work();
  try {
    agree(0, failure_of(work), /*has_left=*/true);
  } catch (const RankHasLeft& left) {
    throw Error(left.error);
  }
}

Index Communicator::sum(Index value) const {
  agree(0);
  return size_ == 1 ? value : transport_->sum(value);
}

/// Merges up a binomial tree to the root, which then tells everyone.
template <typename T, typename Merge>
void Communicator::reduce(T& value, Merge merge) const {
  for (int distance = 1; distance < size_; distance *= 2) {
    const bool gives = rank_ % (2 * distance) == distance;
    const bool takes = rank_ % (2 * distance) == 0 && rank_ + distance < size_;
    const Bytes part = exchange(gives ? to_bytes(value) : Bytes(), gives ? rank_ - distance : no_peer,
                                takes ? rank_ + distance : no_peer);
    if (takes) merge(value, from_bytes<T>(part));
  }
  broadcast(value);
}

void Communicator::sum(ExactSums& sums) const {
  reduce(sums, [](ExactSums& whole, const ExactSums& part) { whole.merge(part); });
}

void Communicator::sum(std::vector<ExactSum>& sums) const {
  reduce(sums, [](std::vector<ExactSum>& wholes, const std::vector<ExactSum>& parts) {
    for (std::size_t i = 0; i < wholes.size(); ++i) wholes[i].merge(parts[i]);
  });
}

void Communicator::broadcast_in_place(std::span<std::byte> memory, int from) const {
  agree(0);
  if (size_ > 1) transport_->broadcast(memory, from);
}

Bytes Communicator::broadcast_bytes(Bytes bytes, int from) const {
  const Index size = max(std::ssize(bytes));
  all_or_none([&] { bytes.resize(size); });
  transport_->broadcast(bytes, from);
  return bytes;
}

void Communicator::append_on_root(Bytes& bytes) const {
  if (size_ == 1) return;
  std::vector<Index> sizes(is_root() ? size_ : 0);
  agree(0);
  transport_->gather(std::ssize(bytes), sizes);
  on_root([&] { bytes.resize(std::accumulate(sizes.begin(), sizes.end(), Index{0})); });
  Transfer transfer;
  if (!is_root()) send(transfer, bytes, 0);
  Index at = 0;
  for (int from = 1; from < std::ssize(sizes); ++from)
    receive(transfer, std::span(bytes).subspan(at += sizes[from - 1], sizes[from]), from);
}

Index Communicator::offer(const Transport::Offer& copy) const {
  if (size_ == 1) return 0;
  agree(0);  // All ranks change their way of waiting at one point, whatever fails after it.
  Index number = 0;
  all_or_none([&] { number = transport_->offer(copy); });
  return number;
}

void Communicator::ask(int peer, Index offer, Index first, std::span<std::byte> out) const {
  transport_->ask(peer, offer, first, out);
}

void Communicator::send(Transfer& transfer, std::span<const std::byte> memory, int to) const {
  if (to == no_peer) return;
  if (!transfer.requests_) transfer.requests_ = transport_->start_requests();
  transport_->bytes_sent += std::ssize(memory);
  transfer.requests_->send(memory, to);
}

void Communicator::receive(Transfer& transfer, std::span<std::byte> memory, int from) const {
  if (from == no_peer) return;
  if (!transfer.requests_) transfer.requests_ = transport_->start_requests();
  transfer.requests_->receive(memory, from);
}

Bytes Communicator::exchange(const Bytes& message, int to, int from) const {
  if (size_ == 1) return from == no_peer ? Bytes() : message;
  const auto trade = [&](std::span<const std::byte> out, std::span<std::byte> in) {
    Transfer transfer;
    receive(transfer, in, from);
    send(transfer, out, to);
  };
  const std::array size_out{std::ssize(message)};
  std::array<Index, 1> size_in{};
  agree(0);
  trade(std::as_bytes(std::span(size_out)), std::as_writable_bytes(std::span(size_in)));
  Bytes received;
  all_or_none([&] { received.resize(size_in[0]); });
  trade(message, received);
  return received;
}

}  // namespace mmdkit

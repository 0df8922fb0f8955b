#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/bytes.hpp"
#include "base/exact_sum.hpp"
#include "mmdkit/error.hpp"
#include "parallel/transport.hpp"

namespace mmdkit {

/// Sends and receives that go on in the background. Their buffers must outlive this object, which waits for
/// them.
class Transfer {
 public:
  /// Lets MPI move data, which it only does inside its own calls.
  void poll() {
    if (requests_) requests_->poll();
  }
  void wait() { requests_.reset(); }

 private:
  friend class Communicator;
  std::unique_ptr<Transport::Requests> requests_;
};

/// The ranks of a run. The default is one rank, which never calls MPI and may be used on any thread.
///
/// Methods are collective unless they name a peer, and are for the main thread alone. Messages may be
/// of any size. Values travel as ByteWriter writes them.
class Communicator {
 public:
  Communicator() = default;
  /// The ranks of an MPI communicator, given as MPI_Comm_c2f returns it. Works on a duplicate.
  static Communicator duplicate(int fortran_handle);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// This rank's run of `count` items.
  [[nodiscard]] Range part(Index count) const { return even_part(count, size_, rank_); }

  /// Runs local work that may throw and does not communicate. If it fails anywhere, every rank throws
  /// the error of the lowest failing rank.
  void all_or_none(const std::function<void()>& work) const;
  /// Runs `work` on the root alone. If it fails, every rank throws its error.
  void on_root(const std::function<void()>& work) const;
  /// Runs the whole of a call, which does communicate, so that all ranks throw if one fails. A rank that
  /// fails alone leaves the work, and the others learn of it at the start of their next collective method. So
  /// nothing may throw between the last of those and a send or receive that a peer counts on.
  void together(const std::function<void()>& work) const;

  [[nodiscard]] bool any(bool flag) const { return max(flag ? 1 : 0) != 0; }
  [[nodiscard]] Index max(Index value) const { return agree(value); }
  [[nodiscard]] Index min(Index value) const { return -max(-value); }
  [[nodiscard]] Index sum(Index value) const;
  /// Leaves the total over the ranks on each of them.
  void sum(ExactSums& sums) const;
  void sum(std::vector<ExactSum>& sums) const;

  /// Overwrites memory, which has one size on all ranks, with that of rank `from`.
  void broadcast_in_place(std::span<std::byte> memory, int from = 0) const;
  template <typename T>
  void broadcast(T& value, int from = 0) const {
    if (size_ == 1) return;
    const Bytes bytes = broadcast_bytes(rank_ == from ? to_bytes(value) : Bytes(), from);
    if (rank_ != from) value = from_bytes<T>(bytes);
  }
  /// Every rank's value, in rank order, on the root. The others get none.
  template <typename T>
  [[nodiscard]] std::vector<T> gather(const T& value) const {
    if (size_ == 1) return {value};
    Bytes bytes = to_bytes(value);
    append_on_root(bytes);
    return is_root() ? one_for_each_rank<T>(bytes) : std::vector<T>();
  }
  /// Every rank's value, in rank order, on all ranks.
  template <typename T>
  [[nodiscard]] std::vector<T> all_gather(const T& value) const {
    if (size_ == 1) return {value};
    Bytes bytes = to_bytes(value);
    append_on_root(bytes);
    return one_for_each_rank<T>(broadcast_bytes(std::move(bytes), 0));
  }
  /// Every rank's items end to end, on all ranks.
  template <typename T>
  [[nodiscard]] std::vector<T> concatenate(std::vector<T> items) const {
    if (size_ == 1) return items;
    std::vector<T> all;
    for (const std::vector<T>& part : all_gather(items)) all.insert(all.end(), part.begin(), part.end());
    return all;
  }
  /// Runs `work` on one rank after the other. Each finds the `state`, whose size is fixed, as the one before
  /// left it, and all end with that of the last. The work neither throws nor communicates.
  template <typename Work, typename... T>
  void in_turn(const Work& work, T&... state) const {
    if (size_ == 1) return work();
    Bytes bytes = to_bytes(state...);
    for (int turn = 0; turn < size_; ++turn) {
      if (turn == rank_) {
        ByteReader{bytes}(state...);
        work();
        bytes = to_bytes(state...);
      }
      broadcast_in_place(bytes, turn);  // Each step is a collective one, so that a rank may still fail alone.
    }
    ByteReader{bytes}(state...);
  }

  /// Lets peers `ask` for some of this rank's bytes, by the number that is returned. `copy` is kept for as
  /// long as the communicator, is called while this rank waits for others, and must not throw.
  [[nodiscard]] Index offer(const Transport::Offer& copy) const;
  /// Waits for up to Transport::most_read_bytes of a peer's offer.
  void ask(int peer, Index offer, Index first, std::span<std::byte> out) const;
  /// Serves the peers' waiting reads now, and not at this rank's next collective method. Not collective.
  void serve_reads() const {
    if (transport_) transport_->serve_reads();
  }

  /// These add one message to a transfer. Both ends know its size; messages between two ranks stay in order.
  void send(Transfer& transfer, std::span<const std::byte> memory, int to) const;
  void receive(Transfer& transfer, std::span<std::byte> memory, int from) const;
  static constexpr int no_peer = -1;
  /// Collective. Sends to one peer while receiving, at a size not known in advance, from another.
  [[nodiscard]] Bytes exchange(const Bytes& message, int to, int from) const;
  /// The bytes that this rank has sent to single peers.
  [[nodiscard]] Index bytes_sent() const { return transport_ ? transport_->bytes_sent : 0; }

 private:
  /// Puts the other ranks' bytes after the root's own, in rank order, with no copy in between.
  void append_on_root(Bytes& bytes) const;
  /// Every collective method starts with this. Returns the largest value, unless some rank brings a failure.
  Index agree(Index value, const std::optional<Error>& failure = {}, bool has_left = false) const;
  /// Returns the bytes of rank `from`. No other rank may bring more than it does.
  [[nodiscard]] Bytes broadcast_bytes(Bytes bytes, int from) const;
  template <typename T, typename Merge>
  void reduce(T& value, Merge merge) const;

  template <typename T>
  [[nodiscard]] std::vector<T> one_for_each_rank(const Bytes& bytes) const {
    ByteReader reader(bytes);
    std::vector<T> values(size_);
    for (T& value : values) reader(value);
    return values;
  }

  std::shared_ptr<Transport> transport_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace mmdkit

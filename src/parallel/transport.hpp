#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/index.hpp"

namespace mmdkit {

/// Moves bytes between ranks: all that Communicator needs of MPI. Messages may be of any size.
class Transport {
 public:
  /// Sends and receives in flight. Destroying it waits for them.
  class Requests {
   public:
    virtual ~Requests() = default;
    virtual void send(std::span<const std::byte> memory, int to) = 0;
    virtual void receive(std::span<std::byte> memory, int from) = 0;
    virtual void poll() = 0;
  };

  virtual ~Transport() = default;
  virtual void max(std::span<Index> values) = 0;
  virtual Index sum(Index value) = 0;
  virtual void broadcast(std::span<std::byte> memory, int from) = 0;
  /// `all` is filled on the root.
  virtual void gather(Index value, std::span<Index> all) = 0;
  virtual std::unique_ptr<Requests> start_requests() = 0;

  /// Copies some of a rank's bytes, from `first` on.
  using Offer = std::function<void(Index first, std::span<std::byte> out)>;
  static constexpr Index most_read_bytes = Index{1} << 20;
  /// Returns the offer's number. From then on, every wait also serves the peers' reads.
  virtual Index offer(const Offer& copy) = 0;
  virtual void ask(int peer, Index offer, Index first, std::span<std::byte> out) = 0;
  virtual void serve_reads() = 0;

  int rank = 0;
  int size = 1;
  /// The bytes that this rank has sent to single peers.
  Index bytes_sent = 0;
};

/// Works on a duplicate of the communicator. Throws a usage error in a build without MPI.
std::shared_ptr<Transport> mpi_transport(int fortran_handle);

}  // namespace mmdkit

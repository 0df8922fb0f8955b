#pragma once

#include <array>
#include <span>

#include "base/buffer.hpp"
#include "parallel/communicator.hpp"

namespace mmdkit {

/// Blocks of bytes that travel round the first `members` ranks. At step s, rank r holds the block of rank
/// r + s, and the next one arrives from rank r + 1 in the background.
class Ring {
 public:
  /// `block_bytes` holds the size of each member's block. No block is fetched for a step past `last_step`.
  Ring(Communicator comm, std::span<const std::byte> own, std::vector<Index> block_bytes, Index last_step);

  /// Starts the first transfer. The constructor cannot, since it may fail on one rank alone.
  void start();
  [[nodiscard]] std::span<const std::byte> current() const { return current_; }
  /// Call now and then, on the main thread, to keep the transfer moving.
  void poll() { transfer_.poll(); }
  /// Goes on to the next step.
  void advance();

 private:
  [[nodiscard]] Index members() const { return std::ssize(block_bytes_); }

  Communicator comm_;
  std::span<const std::byte> own_;
  std::vector<Index> block_bytes_;
  Index last_step_;
  Index step_ = 0;
  std::span<const std::byte> current_;
  std::span<const std::byte> next_;
  std::array<Buffer<std::byte>, 2> buffers_;
  /// This member comes after the buffers, since it waits for its messages when it is destroyed.
  Transfer transfer_;
};

}  // namespace mmdkit

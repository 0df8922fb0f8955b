#pragma once

#include "parallel/communicator.hpp"

namespace mmdkit {

/// A long array of bytes of which each rank keeps a run, in rank order, and any rank can read any part.
///
/// Reading is not collective: a rank answers the others whenever it waits for them, or reads itself. So it
/// suits what is read once or seldom, and is for the main thread alone.
class DistributedBytes {
 public:
  /// Collective. `copy_own` serves this rank's run of `own_bytes`, as Communicator::offer describes.
  DistributedBytes(const Communicator& comm, Index own_bytes, Transport::Offer copy_own);
  /// Collective. Serves a run that lies in memory, and must stay there while any rank may read.
  DistributedBytes(const Communicator& comm, std::span<const std::byte> own);

  [[nodiscard]] Index size() const { return starts_.back(); }
  /// A read is only cut at the ends of runs and after multiples of Transport::most_read_bytes.
  void read(Index first, std::span<std::byte> out) const;

 private:
  Communicator comm_;
  Transport::Offer copy_own_;
  /// Where each rank's run starts, and then the size.
  std::vector<Index> starts_{0};
  Index offer_;
};

}  // namespace mmdkit

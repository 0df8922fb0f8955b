#include "parallel/distributed_bytes.hpp"

namespace mmdkit {

DistributedBytes::DistributedBytes(const Communicator& comm, Index own_bytes, Transport::Offer copy_own)
    : comm_(comm), copy_own_(std::move(copy_own)), offer_(comm.offer(copy_own_)) {
  for (const Index bytes : comm.all_gather(own_bytes)) starts_.push_back(starts_.back() + bytes);
}

DistributedBytes::DistributedBytes(const Communicator& comm, std::span<const std::byte> own)
    : DistributedBytes(comm, std::ssize(own), [own](Index first, std::span<std::byte> out) {
        std::memcpy(out.data(), &own[first], out.size());
      }) {}

void DistributedBytes::read(Index first, std::span<std::byte> out) const {
  comm_.serve_reads();
  while (!out.empty()) {
    const auto owner = static_cast<int>(std::ranges::upper_bound(starts_, first) - starts_.begin() - 1);
    const Index count = std::min({std::ssize(out), starts_[owner + 1] - first, Transport::most_read_bytes});
    if (owner == comm_.rank()) {
      copy_own_(first - starts_[owner], out.first(count));
    } else {
      comm_.ask(owner, offer_, first - starts_[owner], out.first(count));
    }
    first += count;
    out = out.subspan(count);
  }
}

}  // namespace mmdkit

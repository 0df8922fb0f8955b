#include "parallel/ring.hpp"

namespace mmdkit {

Ring::Ring(Communicator comm, std::span<const std::byte> own, std::vector<Index> block_bytes, Index last_step)
    : comm_(std::move(comm)),
      own_(own),
      block_bytes_(std::move(block_bytes)),
      last_step_(last_step),
      current_(own) {
  if (comm_.rank() >= members()) return;
  const Index largest = *std::max_element(block_bytes_.begin(), block_bytes_.end());
  for (Index i = 0; i < std::min<Index>({2, last_step_, members() - 1}); ++i)
    buffers_[i] = Buffer<std::byte>(largest);
}

void Ring::start() {
  const Index rank = comm_.rank();
  next_ = own_;  // A full turn brings a rank's own block back, with no message.
  if (rank >= members() || step_ >= std::min(last_step_, members() - 1)) return;
  const std::span<std::byte> arriving =
      buffers_[step_ % 2].span().first(block_bytes_[(rank + step_ + 1) % members()]);
  comm_.receive(transfer_, arriving, static_cast<int>((rank + 1) % members()));
  comm_.send(transfer_, current_, static_cast<int>((rank + members() - 1) % members()));
  next_ = arriving;
}

void Ring::advance() {
  transfer_.wait();
  current_ = next_;
  ++step_;
  start();
}

}  // namespace mmdkit

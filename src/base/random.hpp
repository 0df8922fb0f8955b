#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// Counter-based random numbers (Philox 4x64). A stream is named by the work that it serves, never by
/// a rank or thread, so that every layout draws the same values:
///
///     Stream random(seed, "labelings", permutation);
class Stream {
 public:
  Stream(std::uint64_t seed, std::string_view purpose, std::uint64_t item = 0, std::uint64_t subitem = 0);

  /// 64 fair bits.
  std::uint64_t bits() {
    if (used_ == block_.size()) refill();
    return block_[used_++];
  }
  /// An integer that is exactly uniform on 0, ..., count - 1.
  Index below(Index count);
  /// A number that is uniform on the open interval (0, 1).
  double uniform();
  double normal();

  template <typename T>
  void shuffle(std::span<T> items) {
    for (Index i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }
  /// `count` distinct values of 0, ..., population - 1, ascending; all of them if there are no more.
  std::vector<Index> choose(Index population, Index count);

 private:
  void refill();

  std::array<std::uint64_t, 2> key_;
  std::array<std::uint64_t, 4> counter_;
  std::array<std::uint64_t, 4> block_{};
  std::size_t used_ = block_.size();
};

}  // namespace mmdkit

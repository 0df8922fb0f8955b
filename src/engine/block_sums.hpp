#pragma once

#include <array>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "base/exact_sum.hpp"
#include "engine/grid.hpp"

namespace mmdkit {

/// The exact sums of the rows of a block of tile rows, which many threads add to.
class BlockSums {
 public:
  /// For each tile row, its `per_row` lists. A list takes memory once something is added to it.
  using Lists = std::vector<ExactSums>;

  BlockSums(Range block, Index per_row) : block_(block), per_row_(per_row), lists_(block.size() * per_row) {}

  void add(Index tile_row, Index which, std::span<const double> terms) {
    const std::lock_guard lock(locks_[tile_row % locks_.size()]);
    ExactSums& sums = lists_[(tile_row - block_.begin) * per_row_ + which];
    if (sums.size() == 0) sums = ExactSums(std::ssize(terms));
    sums.add(terms);
  }

  /// Adds others[i] to list first + i.
  void merge(std::span<const ExactSums> others, Index first = 0) {
    for (std::size_t i = 0; i < others.size(); ++i) {
      if (others[i].size() == 0) continue;
      ExactSums& list = lists_[first + i];
      if (list.size() == 0) list = ExactSums(others[i].size());
      list.merge(others[i]);
    }
  }

  [[nodiscard]] const Lists& lists() const { return lists_; }
  /// Hands the sums over, and starts again from zero.
  Lists take() { return std::exchange(lists_, Lists(lists_.size())); }

  [[nodiscard]] std::vector<double> values(const Grid& grid, Index which) const {
    std::vector<double> all(grid.rows_of(block_).size());
    for (Index tile = 0; tile < block_.size(); ++tile) {
      const std::vector<double> part = lists_[tile * per_row_ + which].values();
      std::copy(part.begin(), part.end(), all.begin() + tile * grid.side());
    }
    return all;
  }

 private:
  Range block_;
  Index per_row_;
  Lists lists_;
  std::array<std::mutex, 64> locks_;
};

}  // namespace mmdkit

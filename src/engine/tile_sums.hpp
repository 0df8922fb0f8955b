#pragma once

#include <array>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "base/exact_sum.hpp"
#include "engine/sums.hpp"
#include "engine/tiles/tile_source.hpp"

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

/// What one thread keeps from tile to tile.
struct TileWorkspace {
  /// Room for two float64 tiles: the pairs and the kernel's values.
  Buffer<std::byte> tiles;
  Buffer<std::byte> form_tables;
  std::vector<double> terms;
  std::vector<ExactSums> totals;
};

/// One tile's turn in a pass. The tile's mirror image gets none, so sums go to its rows and its columns.
struct TileJob {
  TilePosition at;
  int thread = 0;
  const std::byte* row_cargo = nullptr;
  const std::byte* column_cargo = nullptr;
  /// What the tile source sent round for the columns.
  const std::byte* column_load = nullptr;
  TileWorkspace& workspace;
  BlockSums& of_rows;
  BlockSums& of_columns;
  /// The totals that all threads share, and their lock.
  std::span<ExactSums> shared_totals;
  std::mutex& totals_lock;
};

/// Where a pass keeps one of its plan's sums.
struct SumSlot {
  Index kernel = 0;
  const NamedSum* sum = nullptr;
  /// A row sum has no `length`, and is list number `lists.begin` of each tile row. Totals are these lists of
  /// a workspace, each of that length.
  Range lists;
  std::optional<Index> length;
  /// Whether the threads share its totals, which are too many to copy and of which a tile meets few.
  bool is_shared = false;
  /// For each tile row, the least and largest of its weights or classes, and of the classes that it wants.
  std::vector<std::array<double, 2>> bounds;
  std::vector<std::array<double, 2>> wanted_bounds;
};

/// In the order of the plan.
std::vector<SumSlot> slots_of(const PassPlan& plan, const Grid& grid);

/// Adds a tile to all sums, on any thread. What it adds depends on the plan and the tile alone.
void add_tile(const PassPlan& plan, std::span<const SumSlot> slots, TileSource& tiles, const TileJob& job);

}  // namespace mmdkit

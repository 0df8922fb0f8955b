#pragma once

#include <array>
#include <vector>

#include "base/buffer.hpp"
#include "engine/block_sums.hpp"
#include "engine/sums.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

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
};

/// Where a pass keeps one of its plan's sums.
struct SumSlot {
  Index kernel = 0;
  const NamedSum* sum = nullptr;
  /// A row sum has no `length`, and is list number `lists.begin` of each tile row. Totals are these lists of
  /// a workspace, each of that length.
  Range lists;
  std::optional<Index> length;
  /// For each tile row, the least and largest of its weights or classes, and of the classes that it wants.
  std::vector<std::array<double, 2>> bounds;
  std::vector<std::array<double, 2>> wanted_bounds;
};

/// In the order of the plan.
std::vector<SumSlot> slots_of(const PassPlan& plan, const Grid& grid);

/// Adds a tile to all sums, on any thread. What it adds depends on the plan and the tile alone.
void add_tile(const PassPlan& plan, std::span<const SumSlot> slots, TileSource& tiles, const TileJob& job);

}  // namespace mmdkit

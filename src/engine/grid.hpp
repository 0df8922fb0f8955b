#pragma once

#include "kernel/tile.hpp"

namespace mmdkit {

struct TilePosition {
  Index row = 0;
  Index column = 0;
};

/// The square grid of tiles over all pairs of N rows. It depends on the data's shape alone, and so do the
/// sums of each tile.
///
/// With T tile rows, row I takes the tiles (I, (I + k) mod T) for k = 0, ..., T / 2. That covers each pair of
/// tile rows once, with equal work for all, and a rank only meets the ranks up to half way round the ring.
class Grid {
 public:
  Grid(Index rows, Index features) : rows_(rows), side_(side_for(rows, features)) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index side() const { return side_; }
  [[nodiscard]] Index tile_rows() const { return divide_up(rows_, side_); }
  [[nodiscard]] Range rows_of(Index tile_row) const { return rows_of({tile_row, tile_row + 1}); }
  [[nodiscard]] Range rows_of(Range tiles) const {
    return {std::min(tiles.begin * side_, rows_), std::min(tiles.end * side_, rows_)};
  }
  /// How many tiles a tile row takes. For even T, the first half takes those opposite.
  [[nodiscard]] Index reach(Index tile_row) const {
    const Index count = tile_rows();
    return count / 2 + (count % 2 == 1 || tile_row < count / 2 ? 1 : 0);
  }
  /// The k of a tile (I, (I + k) mod T).
  [[nodiscard]] Index offset(TilePosition at) const {
    return (at.column - at.row + tile_rows()) % tile_rows();
  }
  /// A place for each tile of a block, from 0 up to slots(block).
  [[nodiscard]] Index slot(Range block, TilePosition at) const {
    return (at.row - block.begin) * reach(0) + offset(at);
  }
  [[nodiscard]] Index slots(Range block) const { return block.size() * reach(0); }

  /// The first ranks own a block of tile rows each. The others, if there are too many, own none.
  [[nodiscard]] int owners(int ranks) const { return static_cast<int>(std::min<Index>(ranks, tile_rows())); }
  [[nodiscard]] Range block_of(int rank, int ranks) const {
    return rank < owners(ranks) ? even_part(tile_rows(), owners(ranks), rank)
                                : Range{tile_rows(), tile_rows()};
  }
  [[nodiscard]] Range largest_block(int ranks) const { return block_of(0, ranks); }
  /// How many blocks a rank holds at once: its own, the one that it works on, and the one that is arriving.
  [[nodiscard]] Index blocks_held(int ranks) const { return std::min(owners(ranks), 3); }

  [[nodiscard]] Tile tile(TilePosition at, Precision precision, std::byte* memory) const {
    return {memory, precision, side_, rows_of(at.row).size(), rows_of(at.column).size(), at.row == at.column};
  }
  [[nodiscard]] Index tile_bytes(Precision precision) const {
    return side_ * side_ * bytes_per_value(precision);
  }

 private:
  /// A tile of 144 stays in the second-level cache. Wide rows come from main memory, and a larger tile halves
  /// that traffic.
  static Index side_for(Index rows, Index features) {
    if (features >= 512 && rows >= 8 * max_tile_side) return max_tile_side;
    return std::clamp(round_up(rows, tile_step), tile_step, max_tile_side / 2);
  }

  Index rows_;
  Index side_;
};

}  // namespace mmdkit

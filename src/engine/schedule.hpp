#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/grid.hpp"

namespace mmdkit {

/// The order in which one rank takes its tiles, and how far it has got.
///
/// At step s the rank meets the block of the rank s places on. It works through the two blocks in square
/// batches, and through a batch in square patches. Each tile row takes its tiles in order of k, so one count
/// for each says all that is done, whatever the layout that did it.
class Schedule {
 public:
  using Filter = std::function<bool(Range rows, Range columns)>;
  static constexpr Index patch_side = 8;

  Schedule(const Grid& grid, int rank, int ranks, Index band, Filter wanted);

  /// The last step at which any rank has work.
  [[nodiscard]] Index last_step() const { return last_step_; }
  void begin_step(Index step);
  /// The step's next tiles, or none when it is finished.
  std::vector<TilePosition> next_batch();
  void mark_done(std::span<const TilePosition> tiles);

  /// For each of the rank's tile rows, the k of its next tile.
  std::vector<Index>& next_offsets() { return next_offsets_; }
  [[nodiscard]] Index tiles_left() const;

 private:
  [[nodiscard]] bool is_wanted(Index row, Index column) const;
  void add_open_tiles(Range rows, Range columns, std::vector<TilePosition>& batch) const;

  Grid grid_;
  int rank_;
  int ranks_;
  Range own_;
  Index band_;
  Filter wanted_;
  Index last_step_ = 0;
  std::vector<Index> next_offsets_;
  /// The tile rows of the visiting block. They count on past the grid's end, so that column - row is k.
  Range visiting_;
  TilePosition corner_;
};

}  // namespace mmdkit

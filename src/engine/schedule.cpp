#include "engine/schedule.hpp"

#include "data/sources/row_source.hpp"

namespace mmdkit {
namespace {

Range block_at_step(const Grid& grid, int rank, int ranks, Index step) {
  const int owners = grid.owners(ranks);
  const Range block = grid.block_of(static_cast<int>((rank + step) % owners), ranks);
  const Index turns = (rank + step) / owners * grid.tile_rows();
  return {block.begin + turns, block.end + turns};
}

}  // namespace

Schedule::Schedule(const Grid& grid, int rank, int ranks, Index band, Filter wanted)
    : grid_(grid),
      rank_(rank),
      ranks_(ranks),
      own_(grid.block_of(rank, ranks)),
      band_(band),
      wanted_(std::move(wanted)),
      next_offsets_(own_.size()) {
  for (int owner = 0; owner < grid.owners(ranks); ++owner) {
    const Index last_row = grid.block_of(owner, ranks).end - 1;
    while (block_at_step(grid, owner, ranks, last_step_).end < last_row + grid.reach(last_row)) ++last_step_;
  }
}

void Schedule::begin_step(Index step) {
  visiting_ = block_at_step(grid_, rank_, ranks_, step);
  corner_ = {own_.begin, visiting_.begin};
}

bool Schedule::is_wanted(Index row, Index column) const {
  return !wanted_ || wanted_(grid_.rows_of(row), grid_.rows_of(column % grid_.tile_rows()));
}

void Schedule::add_open_tiles(Range rows, Range columns, std::vector<TilePosition>& batch) const {
  for (Index row = rows.begin; row < rows.end; ++row) {
    const Range open = intersect({row + next_offsets_[row - own_.begin], row + grid_.reach(row)}, columns);
    for (Index column = open.begin; column < open.end; ++column) {
      if (is_wanted(row, column)) batch.push_back({row, column % grid_.tile_rows()});
    }
  }
}

std::vector<TilePosition> Schedule::next_batch() {
  std::vector<TilePosition> batch;
  while (batch.empty() && corner_.row < own_.end) {
    const Range columns = intersect({corner_.column, corner_.column + band_}, visiting_);
    for (const Range rows : runs_of({corner_.row, std::min(corner_.row + band_, own_.end)}, patch_side)) {
      for (const Range patch : runs_of(columns, patch_side)) add_open_tiles(rows, patch, batch);
    }
    corner_.column += band_;
    if (corner_.column >= visiting_.end) corner_ = {corner_.row + band_, visiting_.begin};
  }
  return batch;
}

void Schedule::mark_done(std::span<const TilePosition> tiles) {
  for (const TilePosition at : tiles) next_offsets_[at.row - own_.begin] = grid_.offset(at) + 1;
}

Index Schedule::tiles_left() const {
  Index count = 0;
  for (Index row = own_.begin; row < own_.end; ++row) {
    const Range open{row + next_offsets_[row - own_.begin], row + grid_.reach(row)};
    count += open.size();
    for (Index column = open.begin; wanted_ && column < open.end; ++column)
      count -= is_wanted(row, column) ? 0 : 1;
  }
  return count;
}

}  // namespace mmdkit

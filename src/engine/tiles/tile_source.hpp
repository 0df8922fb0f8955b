#pragma once

#include <array>
#include <optional>
#include <span>

#include "engine/grid.hpp"
#include "kernel/kernel.hpp"
#include "kernel/pairs/pack.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// How a tile's value is computed from two rows.
struct Metric {
  Geometry geometry = Geometry::squared_distance;
  Precision precision = Precision::float64;
  /// The centre is subtracted from each row. With the same one, a pair has the same bits in any set of rows.
  std::vector<double> centre;
  /// If set, the grid is that of rows with so many features, so that two tables can share one.
  std::optional<Index> grid_features;
  /// See PackedRows. Like the centre, it is chosen once for all rows.
  bool pairs_features = false;

  [[nodiscard]] Grid grid(Index rows) const { return {rows, grid_features.value_or(std::ssize(centre))}; }
  [[nodiscard]] PackedRows packed(Index side, Index depth, std::byte* memory = nullptr) const {
    return {memory,
            precision,
            side,
            depth,
            geometry == Geometry::bray_curtis,
            pairs_features && precision == Precision::float64};
  }
};

/// Where a pass gets its tiles of distances or dot products: from rows in memory, rows in a file, or a table.
class TileSource {
 public:
  explicit TileSource(const Grid& grid) : grid_(grid) {}
  virtual ~TileSource() = default;

  [[nodiscard]] const Grid& grid() const { return grid_; }
  /// The memory that the source holds, which is the same on all ranks.
  [[nodiscard]] virtual Index held_bytes() const = 0;
  /// Whether a second pass finds the tiles ready.
  [[nodiscard]] virtual bool keeps_tiles() const { return false; }

  /// This rank's rows, which travel round the ring, and the bytes of one tile row. Empty if none must travel.
  struct Load {
    std::span<const std::byte> block;
    Index tile_bytes = 0;
  };
  /// Collective.
  virtual Load load(const Communicator& /*comm*/) { return {}; }

  /// Tiles are asked for in batches that span at most this many tile rows and columns.
  [[nodiscard]] virtual Index band() const { return 128; }
  /// Announces a batch, on the main thread. It may read and throw, and does not communicate.
  virtual void prepare(std::span<const TilePosition> /*batch*/, int /*threads*/) {}
  /// One tile of the batch, on any thread. `column_load` is what travelled for its columns. The tile may
  /// lie in `scratch`, which has room for one in float64.
  virtual Tile tile(TilePosition at, const std::byte* column_load, std::byte* scratch) = 0;
  /// The packed rows and columns behind a tile. Every source of rows that have at most narrow_features gives
  /// them, so that using them cannot make the bits depend on the memory.
  virtual std::optional<std::array<PackedRows, 2>> narrow_rows(TilePosition /*at*/,
                                                               const std::byte* /*column_load*/) {
    return {};
  }

 private:
  Grid grid_;
};

}  // namespace mmdkit

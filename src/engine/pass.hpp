#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// What a pass over all pairs of rows adds up.
struct PassPlan {
  /// Its key in the journal. Leave it empty if the tiles' work has effects besides their sums: such a pass
  /// can still be cancelled, but starts again from its beginning.
  std::string name;
  /// How many sums each row has.
  Index row_sums = 0;
  /// The length of each list of sums over all tiles.
  std::vector<Index> totals;
  /// Bytes that belong to this rank's tile rows, and travel with them.
  std::span<const std::byte> cargo;
  Index cargo_bytes_per_tile = 0;
  /// If set, only the tiles that it accepts are visited. It must give the same answer on all ranks.
  std::function<bool(Range rows, Range columns)> wanted;
  /// If set, printed as soon as the pass is seen to take more than an hour.
  std::string faster_way;
};

/// One tile's share of a pass. Whatever is added must depend on the tile alone, and not on the thread.
/// The tile's mirror image is not visited, so sums go to both its rows and its columns.
class TileJob {
 public:
  virtual ~TileJob() = default;

  TilePosition at;
  Range rows;
  Range columns;
  const std::byte* row_cargo = nullptr;
  const std::byte* column_cargo = nullptr;
  int thread = 0;
  /// Room for one float64 tile, apart from that of pairs().
  std::byte* scratch = nullptr;

  /// The distances or dot products. They are computed by this call, so make it once, or not at all.
  virtual Tile pairs() = 0;
  /// Add one term for each row, or each column, to their sums number `which`.
  virtual void add_to_rows(Index which, const double* terms) = 0;
  virtual void add_to_columns(Index which, const double* terms) = 0;
  virtual void add_to_total(Index which, std::span<const double> terms, Index first = 0) = 0;
};

struct PassResult {
  Range own_rows;
  /// The sums of this rank's rows. Communicator::concatenate gives those of all rows. A pass that goes on
  /// from a state with fewer of them than its plan has only those.
  std::vector<std::vector<double>> row_sums;
  /// On every rank.
  std::vector<std::vector<double>> totals;
};

/// Collective. Calls `work` once for each tile of the grid, on some thread of the rank that owns its rows.
/// All sums are exact, so their bits depend neither on the layout nor on where a run was stopped and resumed.
PassResult run_pass(const Context& context, TileSource& tiles, const PassPlan& plan,
                    const std::function<void(TileJob&)>& work);

/// Collective. The memory that a pass takes on a rank, with the cargo and without the tile source.
Index pass_bytes(const Context& context, const Grid& grid, const PassPlan& plan);

}  // namespace mmdkit

#pragma once

#include <map>
#include <utility>

#include "engine/sums.hpp"
#include "engine/tiles/tile_source.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

struct PassResult {
  /// Hands over a sum of one of the plan's kernels, or nothing if the plan had none of that name. Totals are
  /// on every rank. Row sums cover `own_rows`, and Communicator::concatenate gives those of all rows.
  std::vector<double> take(const std::string& name, Index kernel = 0) {
    return std::move(sums[{kernel, name}]);
  }

  Range own_rows;
  std::map<std::pair<Index, std::string>, std::vector<double>> sums;
};

/// Collective. Adds each tile of the grid to the plan's sums, on some thread of the rank that owns its rows.
/// All sums are exact, so their bits depend neither on the layout nor on where a run was stopped and resumed.
/// Sums that a stored pass lacks get a pass of their own.
PassResult run_pass(const Context& context, TileSource& tiles, const PassPlan& plan);

/// A tile of distances or dot products. Its mirror image is not visited.
struct VisitedTile {
  Range rows;
  Range columns;
  Tile pairs;
  int thread = 0;
  /// Room for one float64 tile.
  std::byte* scratch = nullptr;
};

/// Collective. A pass that sums nothing, for callers that keep the pairs themselves. It has no stored state.
void visit_tiles(const Context& context, TileSource& tiles,
                 const std::function<void(const VisitedTile&)>& visit);

/// How much a pass adds up, which is known before its plan is.
struct PassSize {
  /// The sums that each row has, and the number of all totals.
  Index row_sums = 0;
  Index totals = 0;
  Index cargo_bytes_per_tile = 0;
};

/// Collective. The memory that a pass takes on a rank, with the cargo and without the tile source.
Index pass_bytes(const Context& context, const Grid& grid, const PassSize& size);

}  // namespace mmdkit

#pragma once

#include <memory>

#include "data/sources/row_source.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// Collective. Each rank reads and packs its own block of rows, once. With `keep`, it also keeps its tiles.
std::unique_ptr<TileSource> resident_tiles(const Context& context, const RowSource& rows,
                                           const Metric& metric, bool keep);

/// What that takes on a rank, with the blocks that visit it and without kept tiles.
Index resident_bytes(const Grid& grid, const Metric& metric, int ranks);

}  // namespace mmdkit

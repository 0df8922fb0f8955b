#pragma once

#include <memory>

#include "data/sources/row_source.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// Collective. The tiles of a source that is itself the symmetric N x N matrix. They are read batch by batch;
/// if only the root can read, each rank is first sent its own rows.
std::unique_ptr<TileSource> gram_tiles(const Context& context, const SourcePointer& gram);

/// The least memory that this takes on a rank.
Index gram_tile_bytes(const RowSource& gram, int ranks);

}  // namespace mmdkit

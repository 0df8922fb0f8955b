#pragma once

#include <memory>

#include "data/sources/row_source.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// Tiles of rows that do not fit in memory. A square batch of b x b tiles is built up while the features of
/// its 2 b tile rows pass by in pieces, so the memory does not grow with the data, and each value read is
/// used in b tiles. Every rank must be able to read the source.
std::unique_ptr<TileSource> streamed_tiles(SourcePointer rows, const Metric& metric, Index memory_bytes);

Index least_streaming_bytes(const Grid& grid, const Metric& metric);

}  // namespace mmdkit

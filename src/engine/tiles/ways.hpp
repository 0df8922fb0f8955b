#pragma once

// The three kinds of tile source, among which row_tiles chooses. Making each is collective.

#include <memory>

#include "data/sources/row_source.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// A given matrix is read batch by batch; if only the root can read, each rank is first sent its own rows.
std::unique_ptr<TileSource> gram_tiles(const Context& context, const SourcePointer& gram, const Grid& grid);
/// The least memory that gram_tiles takes on a rank.
Index gram_tile_bytes(const RowSource& gram, const Grid& grid, int ranks);

/// Each rank reads and packs its own block of rows, once. With `keep`, it also keeps its tiles, unless
/// the rows are narrow.
std::unique_ptr<TileSource> resident_tiles(const Context& context, const RowSource& rows,
                                           const Metric& metric, bool keep, bool is_shuffled);
/// The memory that resident_tiles takes on a rank, with the blocks that visit it and without kept tiles.
Index resident_bytes(const Grid& grid, const Metric& metric, int ranks);

/// Streams rows that do not fit in memory. A square batch of b x b tiles is built up while the features of
/// its 2 b tile rows pass by in pieces, so the memory does not grow with the data, and each value read is
/// used in b tiles. Every rank must be able to read the source.
std::unique_ptr<TileSource> streamed_tiles(const Context& context, SourcePointer rows, const Metric& metric);
Index least_streaming_bytes(const Grid& grid, const Metric& metric);

}  // namespace mmdkit

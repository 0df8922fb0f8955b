#pragma once

#include <memory>

#include "data/sources/row_source.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// The metric of rows that have not been looked at. It packs them into no less memory than make_metric's
/// does.
Metric uncentred_metric(Geometry geometry, Index features, Precision precision = Precision::float64);

/// Collective. Finds a centre near the rows, which keeps |a|^2 + |b|^2 - 2 a.b from cancelling.
Metric make_metric(const Context& context, const RowSource& rows, Geometry geometry,
                   Precision precision = Precision::float64);

/// Collective. The tiles of a source's rows. Each rank loads its own block if the memory allows, and
/// otherwise streams rows from the source; the bits are the same. `keep` asks to keep the tiles for a second
/// pass if they fit, and `is_shuffled` says that the rows are in another order than in their file. The
/// context's memory is what remains beside the source and the pass.
std::unique_ptr<TileSource> row_tiles(const Context& context, const SourcePointer& stored,
                                      const Metric& metric, bool keep = false, bool is_shuffled = false);

/// Refuses, with the figure needed, if row_tiles would. Returns whether it could keep the tiles.
bool check_row_tiles(const Context& context, const RowSource& rows, const Metric& metric);

/// The least memory with which row_tiles serves rows of this shape.
Index least_tile_bytes(const Context& context, const SourceShape& rows, Geometry geometry,
                       Precision precision = Precision::float64);

}  // namespace mmdkit

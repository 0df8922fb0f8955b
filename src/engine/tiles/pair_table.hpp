#pragma once

#include <memory>

#include "data/sources/row_source.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// Collective. All tiles as one symmetric N x N matrix, on every rank. The caller checks that it fits.
Matrix pair_table(const Context& context, TileSource& tiles);
/// The same for some different rows of the tiles, in the order of their list. There must be only one rank.
Matrix pair_table(const Context& context, TileSource& tiles, RowList rows);
/// Collective. The symmetric N x N matrix of kernel values, on every rank. The caller checks that it fits.
Matrix kernel_table(const Context& context, TileSource& tiles, const Kernel& kernel);

/// The tiles of some rows of a pair_table, which must outlive them. `features` and `precision` are those of
/// the rows that it was made from, so that the tiles are the very ones that those rows would give.
std::unique_ptr<TileSource> table_tiles(MatrixView table, std::vector<Index> row_list, Index features,
                                        Precision precision);

/// The listed rows, and of a Gram matrix those columns too.
SourcePointer select_samples(SourcePointer rows, const std::vector<Index>& row_list, Geometry geometry);

}  // namespace mmdkit

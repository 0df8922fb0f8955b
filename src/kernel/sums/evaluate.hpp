#pragma once

#include <array>
#include <span>

#include "kernel/kernel.hpp"
#include "kernel/tile.hpp"

namespace mmdkit {

/// One weight for each row and each column of a tile. Empty means all ones.
struct TileWeights {
  std::span<const double> rows;
  std::span<const double> columns;
};

/// rows[i] = sum_j K_ij w_j, and columns[j] = sum_i K_ij w_i. In a diagonal tile, K counts above the diagonal
/// only.
struct TileSums {
  alignas(64) std::array<double, max_tile_side> rows;
  alignas(64) std::array<double, max_tile_side> columns;
};

/// The kernel's float64 values, in `memory` for side x side of them. Entries that are no pair of two distinct
/// rows are zero: the padding up to a multiple of tile_step, and all but the top of a diagonal tile.
Tile kernel_values(const Kernel& kernel, const Tile& pairs, std::byte* memory);

/// The same values as a block of a larger matrix, whose rows start on cache lines. The block is padded with
/// zeros only as far as the sums of rows and columns read it, and never past multiples of these steps.
inline constexpr Index value_rows_step = 24;
inline constexpr Index value_columns_step = 16;
Tile kernel_values(const Kernel& kernel, const Tile& pairs, MutableMatrixView block);

/// Sums the rows and the columns of a tile that kernel_values gave.
void sum_values(const Tile& values, const TileWeights& weights, TileSums& sums);

/// Scale s of a Gaussian kernel has 2^-s times its bandwidth, and so its values to the power 4^s. For some
/// rows of a tile that kernel_values gave, this adds sum_i w_i K_ij at each of the `scales` to a row of
/// `sums`, which must be padded as the tile is. Null `weights` are all 1. No narrower value is less than
/// 1e-300.
void add_scales(MatrixView values, const double* weights, Range scales, MutableMatrixView sums);

}  // namespace mmdkit

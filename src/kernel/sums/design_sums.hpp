#pragma once

#include <span>

#include "kernel/sums/evaluate.hpp"

/// Sums of what kernel_values gave, under the columns of a design: real numbers, or the codes of classes.
namespace mmdkit {

/// Sums a tile's rows and columns as sum_values does, but only over the pairs whose row and column have equal
/// codes.
void sum_within_classes(const Tile& values, std::span<const double> row_codes,
                        std::span<const double> column_codes, TileSums& sums);

/// out[j] = sum_k v_kj sum_i u_ki K_ij, over some of the tile's rows i. The vectors v, and `out`, go on to a
/// multiple of tile_step.
void column_forms(const Tile& values, Range rows, MatrixView u, MatrixView v, double* out);

/// Overwrites the first tile with the products of the two tiles' scaled entries. Returns the sums of the
/// squares of those entries for each.
std::array<double, 2> multiply_tiles(const Tile& first, double first_scale, const Tile& second,
                                     double second_scale);

/// A strip holds this many vectors for each of a tile's `side` rows, row by row, from a cache line on. Rows
/// that the tile lacks are zero.
inline constexpr Index strip_width = 24;

/// forms[b] = sum_ij u_ib K_ij v_jb for the strips u and v. It does not depend on the vectors beside b.
void real_forms(const Tile& values, const double* row_strip, const double* column_strip, double* forms);

/// forms[b] = sum_i w_ib sum_j K_ij [u_ib = v_jb], where the strips hold codes, and the weights w are the
/// strip after u. The cost does not grow with the number of classes.
void class_forms(const Tile& values, const double* row_strip, const double* column_strip, double* forms);

}  // namespace mmdkit

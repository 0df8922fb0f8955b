#pragma once

#include "kernel/evaluate.hpp"

namespace mmdkit {

/// kernel_values and sum_values in one loop, which leaves the values in part of a larger matrix. The wait for
/// that memory then hides behind the formula. The tile must be of float64, not diagonal, and of full width.
///
/// `weighted` is left alone if the weights are empty.
void keep_and_sum_kernel(const Kernel& kernel, const Tile& pairs, const TileWeights& weights,
                         MutableMatrixView out, TileSums& plain, TileSums& weighted);

}  // namespace mmdkit

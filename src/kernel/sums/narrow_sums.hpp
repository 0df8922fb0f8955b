#pragma once

#include "kernel/pairs/pack.hpp"
#include "kernel/sums/evaluate.hpp"

namespace mmdkit {

/// Up to so many features, computing a distance costs no more than writing it to memory and reading it back.
inline constexpr Index narrow_features = 31;

/// The sums of the Gaussian kernel between two full runs of narrow rows, without a tile.
///
/// The kernel is g(a) g(b) exp(a.b / sigma^2) with g(x) = exp(-|x|^2 / (2 sigma^2)). The factors g join the
/// weights, which leaves a dot product and an exponential for each pair. That rounds differently from
/// sum_values. Returns false and does nothing if the rows are so long beside sigma that digits would be lost.
[[nodiscard]] bool sum_narrow_gaussian(double sigma, const PackedRows& a, const PackedRows& b,
                                       const TileWeights& weights, TileSums& sums);

/// Does the same without weights, and also writes the kernel's values to a tile. It declines rows in float32.
[[nodiscard]] bool store_narrow_gaussian(double sigma, const PackedRows& a, const PackedRows& b,
                                         const Tile& values, TileSums& sums);

}  // namespace mmdkit

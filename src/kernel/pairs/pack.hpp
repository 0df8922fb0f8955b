#pragma once

#include <span>

#include "kernel/tile.hpp"

namespace mmdkit {

/// Features are taken in slabs of this many, so that both operands of a product stay in cache. Sums over
/// features are rounded slab by slab, so cutting rows between slabs changes no bit.
inline constexpr Index slab_depth = 128;

/// Some features of one tile's rows, in the order in which the products read them: by slab, then by panel of
/// a few rows, then by feature. Missing rows are zero. The order depends on the instruction set in use.
struct PackedRows {
  /// The memory holds `side` squared lengths, then side x depth values, and is aligned to a cache line.
  std::byte* memory = nullptr;
  Precision precision = Precision::float64;
  Index side = 0;
  Index depth = 0;
  /// Whether the sums of the values stand in place of the squared lengths.
  bool keeps_sums = false;
  /// Whether products take features in pairs, which is quicker on some processors and rounds otherwise.
  bool pairs_features = false;

  [[nodiscard]] Index bytes() const { return side * (depth + 1) * bytes_per_value(precision); }
  template <typename Real>
  [[nodiscard]] Real* norms() const {
    return reinterpret_cast<Real*>(memory);
  }
  /// The slab that starts at a feature.
  template <typename Real>
  [[nodiscard]] Real* slab(Index feature) const {
    return norms<Real>() + side * (feature + 1);
  }
};

/// Packs values - centre as rows `row_range` of the tile, whose ends are multiples of 16; rows beyond those
/// of `values` become zero. Their squared lengths start afresh if `first`, and are added to otherwise.
/// Throws an input error if a squared length overflows.
void pack_rows(MatrixView values, std::span<const double> centre, Range row_range, bool first,
               const PackedRows& packed);

}  // namespace mmdkit

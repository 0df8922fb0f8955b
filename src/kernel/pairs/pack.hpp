#pragma once

#include <span>

#include "kernel/tile.hpp"

namespace mmdkit {

/// Features are taken in slabs of this many, so that both operands of a product stay in cache. Sums over
/// features are rounded slab by slab, so cutting rows between slabs changes no bit. It is a multiple of 3, so
/// that pairs of features leave none over.
inline constexpr Index slab_depth = 129;

/// Some features of one tile's rows, in the order in which the products read them: by slab, then by panel of
/// a few rows, then by feature. Missing rows are zero. The order depends on the instruction set in use.
struct PackedRows {
  /// The memory holds `side` squared lengths, any offsets, then side x depth values, and is aligned to a
  /// cache line.
  std::byte* memory = nullptr;
  Precision precision = Precision::float64;
  Index side = 0;
  Index depth = 0;
  /// Whether the sums of the values stand in place of the squared lengths.
  bool keeps_sums = false;
  /// Whether products take features in pairs, which is quicker on some processors and rounds otherwise. It
  /// suits only Euclidean distances in float64.
  bool pairs_features = false;

  [[nodiscard]] Index bytes() const { return side * (leading_rows() + depth) * bytes_per_value(precision); }
  [[nodiscard]] Index leading_rows() const { return pairs_features ? 2 : 1; }
  template <typename Real>
  [[nodiscard]] Real* norms() const {
    return reinterpret_cast<Real*>(memory);
  }
  /// A squared distance is the offsets of its two rows less twice their product. An offset is the squared
  /// length, in which a pair of features counts as their sum.
  template <typename Real>
  [[nodiscard]] Real* offsets() const {
    return norms<Real>() + side * (leading_rows() - 1);
  }
  /// The slab that starts at a feature.
  template <typename Real>
  [[nodiscard]] Real* slab(Index feature) const {
    return norms<Real>() + side * (leading_rows() + feature);
  }
};

/// Packs values - centre as rows `row_range` of the tile, whose ends are multiples of 16; rows beyond those
/// of `values` become zero. Their squared lengths start afresh if `first`, and are added to otherwise.
/// Throws an input error if a squared length overflows.
void pack_rows(MatrixView values, std::span<const double> centre, Range row_range, bool first,
               const PackedRows& packed);

}  // namespace mmdkit

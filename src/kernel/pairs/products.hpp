#pragma once

#include "kernel/kernel.hpp"
#include "kernel/pairs/pack.hpp"

namespace mmdkit {

/// Where some packed features stand among all of them.
struct Piece {
  bool first = true;
  bool last = true;
};

/// Whether rows of this kind may be packed with PackedRows::pairs_features, and gain by it on this CPU.
bool may_pair_features(Geometry geometry, Precision precision, Index features);

/// Adds a piece of the features to a tile of dot products or squared distances, in rows x columns x depth
/// multiply-adds, less those of features that several rows of `a` lack together. An entry depends on its two
/// rows alone: not on its tile, its place or the pieces.
///
/// Squared Euclidean distances are |a|^2 + |b|^2 - 2 a.b. After the last piece, those so small that this
/// cancels are marked, and the result says whether there are any. If so, pass every piece to
/// repair_distances.
[[nodiscard]] bool multiply_rows(Geometry geometry, const PackedRows& a, const PackedRows& b, Piece piece,
                                 const Tile& tile);

/// Recomputes the marked distances as sums of squared differences, which give equal rows exactly 0.
void repair_distances(const PackedRows& a, const PackedRows& b, Piece piece, const Tile& tile);

/// Calls multiply_rows and, if needed, repair_distances, for rows that are packed whole.
inline void compute_pairs(Geometry geometry, const PackedRows& a, const PackedRows& b, const Tile& tile) {
  if (multiply_rows(geometry, a, b, {}, tile)) repair_distances(a, b, {}, tile);
}

}  // namespace mmdkit

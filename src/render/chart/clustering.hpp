#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace mmdkit::html {

/// A tree over n leaves. Nodes 0 to n - 1 are the leaves, and merge number i makes node n + i.
struct Dendrogram {
  struct Merge {
    Index left = 0;
    Index right = 0;
    double height = 0.0;
  };
  std::vector<Merge> merges;
  /// The leaves in an order in which no branches cross.
  std::vector<Index> order;
};

/// Average linkage of a symmetric matrix, by chains of nearest neighbours in O(n^2) time. A negative distance
/// counts as 0, and NaN as the largest one.
Dendrogram cluster(MatrixView distances);

}  // namespace mmdkit::html

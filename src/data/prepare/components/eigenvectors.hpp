#pragma once

#include <functional>
#include <vector>

#include "base/matrix.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Collective. A positive semidefinite matrix of trace 1, times some columns. Both sizes are multiples of
/// dense_step.
using SymmetricProduct = std::function<Matrix(MatrixView columns)>;

struct Eigenvectors {
  /// The eigenvalues are in descending order.
  std::vector<double> values;
  /// The first columns belong to the values. Further ones make the width a multiple of dense_step.
  Matrix vectors;
  /// Whether |A v - value v| <= 1e-6 value + 1e-11 for each.
  bool converged = true;
};

/// Collective. Finds the `count` largest eigenvalues and their vectors, by a block Lanczos method with thick
/// restarts. A block is wider than `count`, so that no copy of a repeated eigenvalue is missed. Every rank
/// does the same work.
Eigenvectors leading_eigenvectors(const Context& context, Index size, Index count,
                                  const SymmetricProduct& times);

Index eigenvector_bytes(Index size, Index count);

}  // namespace mmdkit

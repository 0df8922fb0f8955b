#pragma once

#include <functional>
#include <vector>

#include "data/prepare/components/products.hpp"

// Two ways to the largest eigenvalues of a symmetric matrix, whose size is a multiple of dense_step and whose
// largest entries are about 1. Every rank does the same work, and gets the same bits.

namespace mmdkit {

struct Eigenvectors {
  /// The eigenvalues are in descending order.
  std::vector<double> values;
  /// The first columns belong to the values. Further ones make the width a multiple of dense_step.
  Matrix vectors;
  /// Whether |A v - value v| <= 1e-6 value + 1e-11 for each.
  bool converged = true;
};

/// Reduces the matrix to a tridiagonal one, and that by implicit QR steps (Golub and Van Loan's symmetric QR
/// algorithm). Only the `count` wanted vectors go back through those steps: O(size^3 + size^2 count) time.
Eigenvectors direct_eigenvectors(Team team, Matrix matrix, Index count);

/// Collective. A positive semidefinite matrix of trace 1, times some columns.
using SymmetricProduct = std::function<Matrix(MatrixView columns)>;

/// A block is wider than `count`, so that no copy of a repeated eigenvalue is missed.
Index lanczos_block(Index count);
/// The basis holds so many blocks, and the matrix must have room for one more.
inline constexpr Index lanczos_blocks = 5;

/// Collective. A block Lanczos method with thick restarts, which needs only products with the matrix.
Eigenvectors lanczos_eigenvectors(const Context& context, Index size, Index count,
                                  const SymmetricProduct& times);

Index lanczos_bytes(Index size, Index count);

}  // namespace mmdkit

#pragma once

#include <span>
#include <vector>

#include "base/matrix.hpp"

namespace mmdkit {

class LocalWork;

/// A zeroed matrix whose rows are padded for the products of kernel/algebra/dense.hpp.
Matrix padded_zeros(Index rows, Index columns);

/// The inverse V of the Cholesky factor of a small positive semidefinite matrix A, with the largest remaining
/// diagonal as each pivot: V A[pivots, pivots] V' = I. A row that the others explain to within rounding is no
/// pivot. O(size^3) time.
class InverseFactor {
 public:
  /// Reads the diagonal and what lies above it. A matrix of thousands of rows takes seconds, so `work` is
  /// updated at each pivot.
  explicit InverseFactor(MatrixView matrix, LocalWork* work = nullptr);

  [[nodiscard]] const std::vector<Index>& pivots() const { return pivots_; }
  [[nodiscard]] Index rank() const { return std::ssize(pivots_); }
  /// An entry of V, which is lower triangular and rank x rank.
  [[nodiscard]] double operator()(Index row, Index column) const { return inverse_(row, column); }
  /// A solution of A x = right_side that is zero outside the pivots.
  [[nodiscard]] std::vector<double> solve(std::span<const double> right_side) const;

 private:
  std::vector<Index> pivots_;
  Matrix inverse_;
};

}  // namespace mmdkit

#pragma once

#include "base/matrix.hpp"
#include "data/sources/sparse_rows.hpp"
#include "parallel/rounds.hpp"

// Products of matrices whose widths are multiples of dense_step, with the same bits on any number of threads.
// Sparse rows that are mostly filled take the dense loops, which add the same products in the same order.

namespace mmdkit {

/// The threads of one rank. With a `listener`, their work hears a cancel, and belongs inside all_or_none.
struct Team {
  int threads = 1;
  LocalWork* listener = nullptr;

  /// Calls work(run) for runs of at most `step` that cover 0, ..., count - 1.
  void for_each_run(Index count, Index step, const std::function<void(Range)>& work) const;
};

/// left' right. The width of `left` need only be a multiple of 8.
Matrix inner_products(Team team, MatrixView left, MatrixView right);

/// out += left right. The rows of `left` are a multiple of 8.
void add_matrix_product(Team team, MatrixView left, MatrixView right, MutableMatrixView out);

/// out += left right, for as many rows as `left` has. Those of `out` are a multiple of 8.
void add_sparse_rows_product(Team team, const SparseRows& left, MatrixView right, MutableMatrixView out);

/// The transpose of `block`, with `size` rows.
void turn_block(const SparseRows& block, Index size, SparseRows& turned);

/// Adds the lower triangle of B'B. Entries above the diagonal may change.
void add_lower_products(Team team, const SparseRows& block, MutableMatrixView sum);

/// Rows less the means, times some vectors, which must outlive it.
class CentredProduct {
 public:
  CentredProduct(Team team, MatrixView vectors, std::span<const double> means);
  /// The result may have further rows.
  Matrix operator()(const SparseRows& block) const;

 private:
  Team team_;
  MatrixView vectors_;
  /// The product for a row of zeros.
  std::vector<double> origin_;
};

}  // namespace mmdkit

#pragma once

#include "base/matrix.hpp"
#include "data/sources/sparse_rows.hpp"
#include "kernel/algebra/sparse.hpp"
#include "parallel/threads.hpp"

// Products of matrices whose widths are multiples of dense_step, with the same bits on any number of threads.

namespace mmdkit {

/// out += left' right. Only `right` needs such a width; that of `left` is a multiple of 8.
void add_inner_products(int threads, MatrixView left, MatrixView right, MutableMatrixView out);

/// out += left right. The rows of `left` are a multiple of 8.
void add_matrix_product(int threads, MatrixView left, MatrixView right, MutableMatrixView out);

inline SparseView view_of(const SparseRows& rows) {
  return {rows.starts, rows.columns.data(), rows.values.data()};
}

/// Rows less the means, times some vectors, which must outlive it.
class CentredProduct {
 public:
  CentredProduct(int threads, MatrixView vectors, std::span<const double> means);
  Matrix operator()(const SparseRows& block) const;

 private:
  int threads_;
  MatrixView vectors_;
  /// The product for a row of zeros.
  std::vector<double> origin_;
};

/// Calls work(run) for runs of at most `step` that cover `range`.
template <typename Work>
void for_each_run(int threads, Range range, Index step, const Work& work) {
  parallel_for(threads, divide_up(range.size(), step), [&](Index item, int /*thread*/) {
    work(intersect({range.begin + item * step, range.begin + (item + 1) * step}, range));
  });
}

}  // namespace mmdkit

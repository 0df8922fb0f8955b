#include "data/prepare/components/products.hpp"

#include "kernel/algebra/dense.hpp"

namespace mmdkit {

void add_inner_products(int threads, MatrixView left, MatrixView right, MutableMatrixView out) {
  const Index step = std::min<Index>(240, round_up(divide_up(left.columns, threads), 8));
  for_each_run(threads, {0, left.columns}, step, [&](Range run) {
    add_transposed_product(left.block({0, left.rows}, run), right, out.row_block(run));
  });
}

void add_matrix_product(int threads, MatrixView left, MatrixView right, MutableMatrixView out) {
  for_each_run(threads, {0, left.rows}, 5 * dense_step, [&](Range run) {
    Matrix turned(left.columns, run.size());
    for (Index i = 0; i < run.size(); ++i) {
      for (Index k = 0; k < left.columns; ++k) turned(k, i) = left(run.begin + i, k);
    }
    add_transposed_product(turned.view(), right, out.row_block(run));
  });
}

CentredProduct::CentredProduct(int threads, MatrixView vectors, std::span<const double> means)
    : threads_(threads), vectors_(vectors), origin_(vectors.columns) {
  add_scaled_rows(vectors.row_block({0, std::ssize(means)}), means.data(), origin_.data());
  for (double& value : origin_) value = -value;
}

Matrix CentredProduct::operator()(const SparseRows& block) const {
  Matrix product(block.rows(), vectors_.columns);
  for_each_run(threads_, {0, block.rows()}, 16, [&](Range run) {
    for (Index i = run.begin; i < run.end; ++i) std::ranges::copy(origin_, product.row(i).begin());
    add_sparse_product(view_of(block).row_block(run), vectors_, product.view().row_block(run));
  });
  return product;
}

}  // namespace mmdkit

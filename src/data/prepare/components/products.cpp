#include "data/prepare/components/products.hpp"

#include "kernel/algebra/dense.hpp"
#include "kernel/algebra/sparse.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// A multiply-add takes about so many times as long as in the dense loop: for an entry with a dense row, and
/// for two entries by themselves.
constexpr Index sparse_cost = 3;
constexpr Index pair_cost = 16;

SparseView view_of(const SparseRows& rows) { return {rows.starts, rows.columns.data(), rows.values.data()}; }

}  // namespace

void Team::for_each_run(Index count, Index step, const std::function<void(Range)>& work) const {
  parallel_for_brief(threads, divide_up(count, step), [&](Index item, int thread) {
    if (thread == 0 && listener != nullptr) listener->update();
    work({item * step, std::min((item + 1) * step, count)});
  });
}

Matrix inner_products(Team team, MatrixView left, MatrixView right) {
  Matrix product = zero_matrix(left.columns, right.columns);
  const Index step = std::min<Index>(240, round_up(divide_up(left.columns, team.threads), 8));
  team.for_each_run(left.columns, step, [&](Range run) {
    add_transposed_product(left.block({0, left.rows}, run), right, product.view().row_block(run));
  });
  return product;
}

void add_matrix_product(Team team, MatrixView left, MatrixView right, MutableMatrixView out) {
  team.for_each_run(left.rows, 5 * dense_step, [&](Range run) {
    Matrix turned(left.columns, run.size());
    for (Index i = 0; i < run.size(); ++i) {
      for (Index k = 0; k < left.columns; ++k) turned(k, i) = left(run.begin + i, k);
    }
    add_transposed_product(turned.view(), right, out.row_block(run));
  });
}

void add_sparse_rows_product(Team team, const SparseRows& left, MatrixView right, MutableMatrixView out) {
  const bool is_dense = sparse_cost * std::ssize(left.values) > left.rows() * right.rows;
  team.for_each_run(left.rows(), 2 * dense_step, [&](Range run) {
    if (!is_dense) return add_sparse_product(view_of(left).row_block(run), right, out.row_block(run));
    Matrix turned = zero_matrix(right.rows, round_up(run.size(), 8));
    for (Index i = run.begin; i < run.end; ++i) {
      for (Index at = left.starts[i]; at < left.starts[i + 1]; ++at)
        turned(left.columns[at], i - run.begin) = left.values[at];
    }
    add_transposed_product(turned.view(), right, out.row_block({run.begin, run.begin + turned.columns()}));
  });
}

void turn_block(const SparseRows& block, Index size, SparseRows& turned) {
  turned.starts.assign(size + 1, 0);
  for (const std::int32_t column : block.columns) ++turned.starts[column + 1];
  std::partial_sum(turned.starts.begin(), turned.starts.end(), turned.starts.begin());
  turned.columns.resize(block.columns.size());
  turned.values.resize(block.values.size());
  std::vector<Index> next = turned.starts;
  for (Index i = 0; i < block.rows(); ++i) {
    for (Index at = block.starts[i]; at < block.starts[i + 1]; ++at) {
      const Index slot = next[block.columns[at]]++;
      turned.columns[slot] = static_cast<std::int32_t>(i);
      turned.values[slot] = block.values[at];
    }
  }
}

void add_lower_products(Team team, const SparseRows& block, MutableMatrixView sum) {
  constexpr Index step = 4 * dense_step;
  Index pairs = 0;
  for (Index i = 0; i < block.rows(); ++i) {
    const Index entries = block.starts[i + 1] - block.starts[i];
    pairs += entries * entries;
  }
  if (pair_cost * pairs < block.rows() * sum.rows * sum.rows) {
    SparseRows turned;
    turn_block(block, sum.rows, turned);
    return team.for_each_run(
        sum.rows, step, [&](Range run) { add_pair_products(view_of(turned), view_of(block), run, sum); });
  }
  Matrix dense = zero_matrix(block.rows(), sum.rows);
  for (Index i = 0; i < block.rows(); ++i) {
    for (Index at = block.starts[i]; at < block.starts[i + 1]; ++at)
      dense(i, block.columns[at]) = block.values[at];
  }
  team.for_each_run(sum.rows, step, [&](Range run) {
    const Range rows{0, dense.rows()};
    add_transposed_product(dense.view().block(rows, run), dense.view().block(rows, {0, run.end}),
                           sum.block(run, {0, run.end}));
  });
}

CentredProduct::CentredProduct(Team team, MatrixView vectors, std::span<const double> means)
    : team_(team), vectors_(vectors), origin_(vectors.columns) {
  add_scaled_rows(vectors.row_block({0, std::ssize(means)}), means.data(), origin_.data());
  for (double& value : origin_) value = 0.0 - value;  // A zero stays positive in both loops.
}

Matrix CentredProduct::operator()(const SparseRows& block) const {
  Matrix product(round_up(block.rows(), 8), vectors_.columns);
  for (Index i = 0; i < product.rows(); ++i) std::ranges::copy(origin_, product.row(i).begin());
  add_sparse_rows_product(team_, block, vectors_, product.view());
  return product;
}

}  // namespace mmdkit

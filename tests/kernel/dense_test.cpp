// The dense and sparse products and the steps of working sets, on every instruction set that this CPU runs.
#include "kernel/algebra/dense.hpp"

#include "kernel/algebra/pair_steps.hpp"
#include "kernel/algebra/sparse.hpp"
#include "support/each_target.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

/// The rounding error of a sum of a few hundred products of normal numbers.
constexpr double rounding = 1e-11;

double column_product(const Matrix& left, Index i, const Matrix& right, Index j) {
  double sum = 0.0;
  for (Index k = 0; k < left.rows(); ++k) sum += left(k, i) * right(k, j);
  return sum;
}

TEST_P(OnEachTarget, TransposedProductsAddWhatTheFormulaGives) {
  for (const Sparsity sparsity : {Sparsity::none, Sparsity::upper_result, Sparsity::upper_right}) {
    for (const Index depth : {0, 1, 143, 144, 145}) {
      const Matrix left = normal_rows(depth, 48, 1);
      Matrix right = normal_rows(depth, 48, 2);
      for (Index k = 2; sparsity == Sparsity::upper_right && k < depth; ++k)
        std::fill_n(&right(k, 0), std::min<Index>(k - 1, 48), 0.0);
      const Matrix before = normal_rows(48, 48, 3);
      Matrix out(before.view());
      add_transposed_product(left.view(), right.view(), out.view(), sparsity);
      for (Index i = 0; i < 48; ++i) {
        for (Index j = sparsity == Sparsity::upper_result ? i : 0; j < 48; ++j)
          ASSERT_NEAR(out(i, j), before(i, j) + column_product(left, i, right, j), rounding) << depth;
      }
    }
  }
}

// Widths must be multiples of dense_step, so the strip is met one such step short and one over.
TEST_P(OnEachTarget, SparseProductsAddWhatTheDenseFormulaGives) {
  constexpr Index sparse_strip = 3 * dense_step;
  constexpr Index depth = 11;
  constexpr Index rows = depth + 2;
  // Row i has i % (depth + 1) entries, in no order, so the first and the last row are empty.
  Matrix transposed = zero_matrix(depth, rows);
  std::vector<Index> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  Stream random(1, "entries");
  for (Index i = 0; i < rows; ++i) {
    for (Index entry = 0; entry < i % (depth + 1); ++entry) {
      columns.push_back(static_cast<std::int32_t>((i + 7 * entry) % depth));
      values.push_back(transposed(columns.back(), i) = random.normal());
    }
    starts.push_back(std::ssize(values));
  }
  const SparseView left{starts, columns.data(), values.data()};

  for (const Index width :
       {dense_step, sparse_strip - dense_step, sparse_strip, sparse_strip + dense_step, 2 * sparse_strip}) {
    for (const Range part : {Range{0, rows}, Range{3, rows - 1}, Range{5, 5}}) {
      // The operands are blocks of wider matrices, whose other entries must stay as they are.
      const Matrix right = normal_rows(depth, width + dense_step, 2);
      const Matrix before = normal_rows(rows, width + dense_step, 3);
      Matrix out(before.view());
      add_sparse_product(left.row_block(part), right.view().block({0, depth}, {0, width}),
                         out.view().block(part, {0, width}));
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < out.columns(); ++j) {
          const double added = part.contains(i) && j < width ? column_product(transposed, i, right, j) : 0.0;
          ASSERT_NEAR(out(i, j), before(i, j) + added, rounding) << width << ": " << i << ", " << j;
        }
      }
    }
  }
}

TEST_P(OnEachTarget, VectorProductsGiveWhatTheFormulaGives) {
  const Matrix matrix = normal_rows(7, 72, 1);
  const Matrix vector = normal_rows(1, 72, 2);
  const Matrix factors = normal_rows(7, 1, 3);
  std::array<double, 7> dots{};
  std::array<double, 7> squares{};
  std::vector<double> sums(72, 1.0);
  multiply_vector(matrix.view(), vector.values().data(), dots.data());
  squared_lengths(matrix.view(), squares.data());
  add_scaled_rows(matrix.view(), factors.values().data(), sums.data());
  for (Index i = 0; i < 7; ++i) {
    EXPECT_NEAR(dots[i], plain_pair(Geometry::dot_product, matrix.row(i), vector.row(0)), rounding);
    EXPECT_NEAR(squares[i], plain_pair(Geometry::dot_product, matrix.row(i), matrix.row(i)), rounding);
  }
  for (Index j = 0; j < 72; ++j) EXPECT_NEAR(sums[j], 1.0 + column_product(factors, 0, matrix, j), rounding);
}

TEST_P(OnEachTarget, PairStepsReachTheOptimalityConditions) {
  constexpr Index size = 2 * pair_problem_step;
  // The Hessian has rank 20, so that some directions have no curvature.
  const Matrix root = normal_rows(20, size, 1);
  const Matrix first_gradient = normal_rows(1, size, 2);
  Matrix hessian(size, size);
  for (Index i = 0; i < size * size; ++i)
    hessian.values()[i] = column_product(root, i / size, root, i % size);
  const std::vector<double> lower(size, -0.1);
  const std::vector<double> upper(size, 0.2);
  std::vector<double> values(size);
  std::vector<double> gradient(first_gradient.values().begin(), first_gradient.values().end());

  take_pair_steps({hessian.view(), lower, upper, values, gradient}, 1e-10, 1'000'000);

  double least_rising = HUGE_VAL;
  double most_falling = -HUGE_VAL;
  for (Index i = 0; i < size; ++i) {
    const double slope = first_gradient(0, i) + plain_pair(Geometry::dot_product, hessian.row(i), values);
    EXPECT_TRUE(lower[i] <= values[i] && values[i] <= upper[i]);
    if (values[i] < upper[i]) least_rising = std::min(least_rising, slope);
    if (values[i] > lower[i]) most_falling = std::max(most_falling, slope);
  }
  EXPECT_LE(most_falling, least_rising + 1e-9);
  EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0), 0.0, rounding);
}

TEST_P(OnEachTarget, ThePeakRateCountsTwoOperationsForEachLaneOfTwelveChains) {
  const Index lanes = GetParam().starts_with("avx512") ? 8
                      : GetParam().starts_with("avx2") ? 4
                                                       : run_multiply_adds(1) / 24;
  EXPECT_EQ(run_multiply_adds(10), 10 * 12 * 2 * lanes);
}

}  // namespace
}  // namespace mmdkit

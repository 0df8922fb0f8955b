// The loops of landmarks and working sets, on every instruction set that this CPU runs.
#include "kernel/dense.hpp"

#include "kernel/pair_steps.hpp"
#include "support/each_target.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

/// Sums of a few hundred products of normal numbers.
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
  // Of rank 20, so that some directions have no curvature.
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
  const Index lanes = GetParam() == "avx512" ? 8 : GetParam() == "avx2" ? 4 : run_multiply_adds(1) / 24;
  EXPECT_EQ(run_multiply_adds(10), 10 * 12 * 2 * lanes);
}

}  // namespace
}  // namespace mmdkit

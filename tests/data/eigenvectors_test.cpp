// The direct solver and the sparse products behind --pca, on every instruction set that this CPU runs.
#include "data/prepare/components/eigenvectors.hpp"

#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "support/each_target.hpp"

namespace mmdkit {
namespace {

/// The matrix with these eigenvalues, whose eigenvectors are those of the discrete sine transform.
Matrix with_eigenvalues(const std::vector<double>& values) {
  const Index size = std::ssize(values);
  const auto period = static_cast<double>(size + 1);
  Matrix sines(size, size);
  Matrix scaled(size, size);
  for (Index k = 0; k < size; ++k) {
    for (Index i = 0; i < size; ++i) {
      const auto step = static_cast<double>((i + 1) * (k + 1) % (2 * size + 2));
      sines(k, i) = std::sqrt(2.0 / period) * std::sin(std::numbers::pi * step / period);
      scaled(k, i) = values[k] * sines(k, i);
    }
  }
  return inner_products({}, scaled.view(), sines.view());
}

TEST_P(OnEachTarget, DirectEigenvectorsAreThoseThatWentIntoTheMatrix) {
  const std::vector<std::function<double(double)>> spectra{
      [](double k) { return 1.0 / (1.0 + k); }, [](double k) { return std::pow(1e-3, k); },
      [](double k) { return k < 7.0 ? 1.0 : 0.0; }, [](double k) { return 1.0 - 1e-15 * k; },
      [](double) { return 0.0; }};
  // A sum of some hundred products of numbers below 1.
  constexpr double rounding = 1e-13;
  for (const auto& [size, count] : {std::pair<Index, Index>{24, 24}, {48, 1}, {288, 25}}) {
    for (const auto& spectrum : spectra) {
      std::vector<double> values(size);
      for (Index k = 0; k < size; ++k) values[k] = spectrum(static_cast<double>(k));
      const Matrix matrix = with_eigenvalues(values);
      const Eigenvectors found = direct_eigenvectors({2}, Matrix(matrix.view()), count);
      const Matrix images = inner_products({}, matrix.view(), found.vectors.view());
      const Matrix overlaps = inner_products({}, found.vectors.view(), found.vectors.view());
      for (Index k = 0; k < count; ++k) {
        ASSERT_NEAR(found.values[k], values[k], rounding);
        for (Index i = 0; i < size; ++i) ASSERT_NEAR(images(i, k), values[k] * found.vectors(i, k), rounding);
        for (Index l = 0; l < count; ++l) ASSERT_NEAR(overlaps(l, k), l == k ? 1.0 : 0.0, rounding);
      }
    }
  }
}

TEST_P(OnEachTarget, ProductsOfSparseRowsHaveTheDenseBitsAtAnyDensity) {
  constexpr Index rows = 40;
  constexpr Index size = 168;
  Stream random(1, "entries");
  for (const double density : {0.02, 0.6}) {
    Matrix dense(rows, size);
    for (double& value : dense.values()) value = random.uniform() < density ? random.normal() : 0.0;
    SparseRows block;
    append_rows(*view_source(dense.view()), indices({0, rows}), block);
    Matrix sum = zero_matrix(size, size);
    add_lower_products({2}, block, sum.view());
    const Matrix expected = inner_products({}, dense.view(), dense.view());
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) ASSERT_EQ(sum(i, j), expected(i, j)) << density;
    }
    Matrix found = zero_matrix(rows, size);
    Matrix dense_product = zero_matrix(rows, size);
    add_sparse_rows_product({2}, block, expected.view(), found.view());
    add_matrix_product({}, dense.view(), expected.view(), dense_product.view());
    EXPECT_TRUE(std::ranges::equal(found.values(), dense_product.values())) << density;
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, OnEachTarget, testing::ValuesIn(simd_choices()));

}  // namespace
}  // namespace mmdkit

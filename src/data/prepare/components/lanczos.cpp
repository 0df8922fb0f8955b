#include <fmt/core.h>

#include <cmath>

#include "base/random.hpp"
#include "data/prepare/components/eigenvectors.hpp"
#include "kernel/algebra/dense.hpp"

namespace mmdkit {
namespace {

constexpr Index blocks_kept = 2;
constexpr Index most_restarts = 100;
/// Each recovers seven digits of what has cancelled, so that four suffice.
constexpr int most_attempts = 8;

MutableMatrixView columns_of(Matrix& matrix, Range columns) {
  return matrix.view().block({0, matrix.rows()}, columns);
}

void copy_columns(MatrixView from, MutableMatrixView to) {
  for (Index i = 0; i < from.rows; ++i) std::ranges::copy(from.row(i), to.row(i).begin());
}

std::vector<double> column_lengths(const Matrix& matrix) {
  std::vector<double> lengths(matrix.columns());
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.columns(); ++j) lengths[j] += matrix(i, j) * matrix(i, j);
  }
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

class Lanczos {
 public:
  Lanczos(const Context& context, Index size, Index count, const SymmetricProduct& times)
      : context_(context),
        times_(times),
        count_(count),
        width_(lanczos_block(count)),
        basis_(size, lanczos_blocks * width_),
        images_(size, lanczos_blocks * width_) {}

  Eigenvectors run() {
    Matrix next = zero_matrix(basis_.rows(), width_);
    for (Index restarts = 0;; ++restarts) {
      while (used_ < basis_.columns()) next = extend(std::move(next));
      std::vector<double> values;
      context_.comm.all_or_none([&] { values = restart(); });
      next = residuals(values);
      const std::vector<double> misses = column_lengths(next);
      Index found = 0;
      for (Index k = 0; k < count_; ++k) found += misses[k] <= 1e-6 * values[k] + 1e-11 ? 1 : 0;
      values.resize(count_);
      if (found == count_ || restarts == most_restarts)
        return {values, Matrix(columns_of(basis_, {0, round_up(count_, dense_step)})), found == count_};
      context_.log->progress(fmt::format("{}/{} principal components", found, count_));
    }
  }

 private:
  [[nodiscard]] Matrix combined(MatrixView columns, MatrixView factors) const {
    Matrix product = zero_matrix(columns.rows, factors.columns);
    add_matrix_product(team_, columns, factors, product.view());
    return product;
  }

  /// Adds the block's directions to the basis, and returns their images.
  Matrix extend(Matrix block) {
    // Where the block holds nothing new, as at the start or past the matrix's rank, this noise takes over.
    normalise(block);
    for (double& value : block.values()) value += 1e-14 * (random_.uniform() - 0.5);
    context_.comm.all_or_none([&] {
      for (int attempt = 0; attempt < most_attempts; ++attempt) {
        if (orthonormalise(block)) break;
      }
    });
    Matrix images = times_(block.view());
    copy_columns(block.view(), columns_of(basis_, {used_, used_ + width_}));
    copy_columns(images.view(), columns_of(images_, {used_, used_ + width_}));
    used_ += width_;
    return images;
  }

  /// Returns the shortest length before.
  static double normalise(Matrix& block) {
    std::vector<double> factors = column_lengths(block);
    const double shortest = std::ranges::min(factors);
    for (double& factor : factors) factor = factor > 0.0 ? 1.0 / factor : 0.0;
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index j = 0; j < block.columns(); ++j) block(i, j) *= factors[j];
    }
    return shortest;
  }

  /// Against the basis and within itself. It is exact only if little cancelled, and returns whether that
  /// held.
  bool orthonormalise(Matrix& block) {
    if (used_ > 0) {
      Matrix overlaps = inner_products(team_, columns_of(basis_, {0, used_}), block.view());
      for (double& overlap : overlaps.values()) overlap = -overlap;
      add_matrix_product(team_, columns_of(basis_, {0, used_}), overlaps.view(), block.view());
    }
    const double shortest = normalise(block);
    Eigenvectors axes = direct_eigenvectors(team_, inner_products(team_, block.view(), block.view()), width_);
    for (Index k = 0; k < width_; ++k) {
      const double factor = 1.0 / std::sqrt(std::max(axes.values[k], 1e-15));
      for (Index i = 0; i < width_; ++i) axes.vectors(i, k) *= factor;
    }
    block = combined(block.view(), axes.vectors.view());
    return shortest * shortest * axes.values.back() > 0.1;
  }

  /// Shrinks the basis to its best estimates of the leading vectors, and returns those of the values.
  std::vector<double> restart() {
    used_ = blocks_kept * width_;
    Eigenvectors small =
        direct_eigenvectors(team_, inner_products(team_, basis_.view(), images_.view()), used_);
    for (Matrix* columns : {&basis_, &images_}) {
      copy_columns(combined(columns->view(), small.vectors.view()).view(), columns_of(*columns, {0, used_}));
    }
    return std::move(small.values);
  }

  [[nodiscard]] Matrix residuals(std::span<const double> values) const {
    Matrix block(basis_.rows(), width_);
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index k = 0; k < width_; ++k) block(i, k) = images_(i, k) - values[k] * basis_(i, k);
    }
    return block;
  }

  const Context& context_;
  LocalWork listener_{context_};
  Team team_{context_.threads, &listener_};
  const SymmetricProduct& times_;
  Index count_;
  Index width_;
  /// The first `used_` columns are orthonormal, and `images_` holds the matrix times them.
  Matrix basis_;
  Matrix images_;
  Index used_ = 0;
  /// The answer hardly depends on it, so it does not follow --seed.
  Stream random_{0, "eigenvectors"};
};

}  // namespace

Index lanczos_block(Index count) { return round_up(count + 8, dense_step); }

Eigenvectors lanczos_eigenvectors(const Context& context, Index size, Index count,
                                  const SymmetricProduct& times) {
  return Lanczos(context, size, count, times).run();
}

Index lanczos_bytes(Index size, Index count) {
  const Index basis = (lanczos_blocks + 1) * lanczos_block(count);
  return (3 * size + 3 * basis) * basis * Index{sizeof(double)};
}

}  // namespace mmdkit

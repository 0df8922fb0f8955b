#include "engine/landmarks/inverse_factor.hpp"

#include <cmath>

#include "kernel/algebra/dense.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// What remains of a diagonal entry is rounding error when it is under this fraction of the entry.
constexpr double noise_fraction = 1e-13;

MatrixView leading(const Matrix& matrix, Index rows, Index columns) {
  return matrix.view().block({0, rows}, {0, round_up(columns, dense_step)});
}

}  // namespace

Matrix padded_zeros(Index rows, Index columns) {
  return zero_matrix(rows, round_up(std::max<Index>(columns, 1), dense_step));
}

InverseFactor::InverseFactor(MatrixView matrix, LocalWork* work)
    : inverse_(padded_zeros(matrix.rows, matrix.rows)) {
  const Index size = matrix.rows;
  Matrix factor = padded_zeros(size, size);
  std::vector<double> remaining(size);
  std::vector<double> explained(size);
  for (Index i = 0; i < size; ++i) remaining[i] = matrix(i, i);

  for (Index step = 0; step < size; ++step) {
    if (work != nullptr) work->update(step);
    const Index pivot = std::ranges::max_element(remaining) - remaining.begin();
    if (!(remaining[pivot] > 0.0)) break;
    const double length = std::sqrt(remaining[pivot]);
    pivots_.push_back(pivot);

    const std::span<double> inverse_row = inverse_.row(step);
    add_scaled_rows(leading(inverse_, step, step), &factor(pivot, 0), inverse_row.data());
    for (Index k = 0; k < step; ++k) inverse_row[k] /= -length;
    inverse_row[step] = 1.0 / length;

    multiply_vector(leading(factor, size, step), &factor(pivot, 0), explained.data());
    remaining[pivot] = 0.0;
    for (Index i = 0; i < size; ++i) {
      if (remaining[i] <= 0.0) continue;
      factor(i, step) = (matrix(std::min(i, pivot), std::max(i, pivot)) - explained[i]) / length;
      remaining[i] -= factor(i, step) * factor(i, step);
      if (remaining[i] <= noise_fraction * matrix(i, i)) remaining[i] = 0.0;
    }
  }
}

std::vector<double> InverseFactor::solve(std::span<const double> right_side) const {
  const MatrixView inverse = leading(inverse_, rank(), rank());
  std::vector<double> pivoted(inverse.columns);
  std::vector<double> whitened(rank());
  for (Index k = 0; k < rank(); ++k) pivoted[k] = right_side[pivots_[k]];
  multiply_vector(inverse, pivoted.data(), whitened.data());
  std::ranges::fill(pivoted, 0.0);
  add_scaled_rows(inverse, whitened.data(), pivoted.data());
  std::vector<double> solution(right_side.size());
  for (Index k = 0; k < rank(); ++k) solution[pivots_[k]] = pivoted[k];
  return solution;
}

}  // namespace mmdkit

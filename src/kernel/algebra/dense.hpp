#pragma once

#include <span>

#include "base/matrix.hpp"

/// Products of the tall, thin matrices that hold a few hundred features of many rows. Rows must start on
/// cache lines, and their lengths be multiples of dense_step. Each entry of a result is one chain of
/// multiply-adds, so it does not depend on the rows beside it.
namespace mmdkit {

inline constexpr Index dense_step = 24;

/// The entries that a product may leave out.
enum class Sparsity {
  none,
  /// Only the diagonal of the result and what lies above it are wanted.
  upper_result,
  /// right(k, j) is zero for k > j + 1.
  upper_right,
};

/// out(i, j) += sum_k left(k, i) right(k, j). The columns of `left` need only be a multiple of 8.
void add_transposed_product(MatrixView left, MatrixView right, MutableMatrixView out,
                            Sparsity sparsity = Sparsity::none);

/// out[i] = sum_j matrix(i, j) vector[j]
void multiply_vector(MatrixView matrix, const double* vector, double* out);

/// out[j] += sum_i factors[i] matrix(i, j)
void add_scaled_rows(MatrixView matrix, const double* factors, double* out);

/// out[i] = sum_j matrix(i, j)^2
void squared_lengths(MatrixView matrix, double* out);

/// Runs rounds of independent multiply-adds in registers, and returns the floating-point operations done.
/// Timing it gives the core's peak rate, which no product can pass.
Index run_multiply_adds(Index rounds);

}  // namespace mmdkit

#pragma once

#include <span>

#include "base/matrix.hpp"

/// The loops that find the eigenvectors of a symmetric matrix. Matrices are as in dense.hpp.
namespace mmdkit {

/// A symmetric matrix is given by its blocks of this side on and below the diagonal.
inline constexpr Index symmetric_block = 8;

/// In one sweep over some rows of a symmetric matrix, takes v w' + w v' off them, and adds to y what they
/// then give to the matrix times x. The rows are whole blocks.
void update_and_multiply(MutableMatrixView matrix, Range rows, const double* v, const double* w,
                         const double* x, double* y);

/// Multiplies a strip of dense_step columns by I - v v', which changes as many rows as v has entries.
void reflect_strip(std::span<const double> v, double* strip);

/// Multiplies a strip of dense_step columns by G_0 G_1 ..., where G_k = [c -s; s c] turns the rows k and
/// k + 1. Each angle is given by the tangent of its half, s / (1 + c).
void rotate_strip(std::span<const double> tangents, double* strip);

}  // namespace mmdkit

#pragma once

#include <span>

#include "base/buffer.hpp"

namespace mmdkit {

/// Row-major values that someone else owns. Rows start `stride` elements apart.
template <typename T>
struct View {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index stride = 0;

  T& operator()(Index i, Index j) const { return data[i * stride + j]; }
  [[nodiscard]] std::span<T> row(Index i) const { return std::span<T>(data + i * stride, columns); }
  [[nodiscard]] View block(Range row_range, Range column_range) const {
    return {data + row_range.begin * stride + column_range.begin, row_range.size(), column_range.size(),
            stride};
  }
  [[nodiscard]] View row_block(Range row_range) const { return block(row_range, {0, columns}); }
  operator View<const T>() const { return {data, rows, columns, stride}; }
};

using MatrixView = View<const double>;
using MutableMatrixView = View<double>;

/// A dense row-major matrix whose values start uninitialised.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) : values_(rows * columns), rows_(rows), columns_(columns) {}
  explicit Matrix(MatrixView other) : Matrix(other.rows, other.columns) {
    for (Index i = 0; i < rows_; ++i) std::copy_n(other.row(i).data(), columns_, row(i).data());
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  double& operator()(Index i, Index j) { return values_[i * columns_ + j]; }
  double operator()(Index i, Index j) const { return values_[i * columns_ + j]; }
  std::span<double> row(Index i) { return view().row(i); }
  [[nodiscard]] std::span<const double> row(Index i) const { return view().row(i); }
  std::span<double> values() { return values_.span(); }
  [[nodiscard]] std::span<const double> values() const { return values_.span(); }
  MutableMatrixView view() { return {values_.data(), rows_, columns_, columns_}; }
  [[nodiscard]] MatrixView view() const { return {values_.data(), rows_, columns_, columns_}; }

 private:
  Buffer<double> values_;
  Index rows_ = 0;
  Index columns_ = 0;
};

inline Matrix zero_matrix(Index rows, Index columns) {
  Matrix zeros(rows, columns);
  std::ranges::fill(zeros.values(), 0.0);
  return zeros;
}

}  // namespace mmdkit

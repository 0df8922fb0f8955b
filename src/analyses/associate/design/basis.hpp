#pragma once

#include <span>

#include "base/matrix.hpp"

namespace mmdkit::associate {

/// Orthonormal vectors built up by Gram and Schmidt's method.
class Basis {
 public:
  /// Makes an empty basis with room for `room` vectors of `units` values.
  Basis(Index units, Index room);

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::span<const double> operator[](Index k) const { return vectors_.row(k).first(units_); }

  /// The vectors as rows, with zeros up to a multiple of dense_step.
  [[nodiscard]] MatrixView view() const { return vectors_.view().row_block({0, size_}); }

  /// Adds the part of a column that neither this basis nor the `given` one spans, unless that is only
  /// rounding. The column's values must be about 1 at most.
  void add(std::span<const double> column, const Basis* given = nullptr);

  /// The column's inner product with each vector.
  [[nodiscard]] std::vector<double> coordinates(std::span<const double> column) const;
  /// The vectors that have these coordinates.
  [[nodiscard]] Basis vectors_at(const Basis& places) const;

  static Index bytes(Index units, Index room);

 private:
  void take_out_of(double* vector) const;

  Matrix vectors_;
  Index units_;
  Index size_ = 0;
};

}  // namespace mmdkit::associate

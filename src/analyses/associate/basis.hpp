#pragma once

#include <span>

#include "base/matrix.hpp"

namespace mmdkit::associate {

/// Orthonormal vectors over the units, built up by Gram and Schmidt's method.
class Basis {
 public:
  /// Makes an empty basis with room for `room` vectors.
  Basis(Index units, Index room);

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::span<const double> operator[](Index k) const { return vectors_.row(k).first(units_); }

  /// Adds the part of a column that neither this basis nor the `given` one spans, unless that is only
  /// rounding. The column's values must be about 1 at most.
  void add(std::span<const double> column, const Basis* given = nullptr);

  [[nodiscard]] Basis copy() const;

  static Index bytes(Index units, Index room);

 private:
  void take_out_of(double* vector) const;

  Matrix vectors_;
  Index units_;
  Index size_ = 0;
};

}  // namespace mmdkit::associate

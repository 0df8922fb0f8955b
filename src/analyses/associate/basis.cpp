#include "analyses/associate/basis.hpp"

#include <cmath>
#include <utility>

#include "kernel/algebra/dense.hpp"

namespace mmdkit::associate {

Basis::Basis(Index units, Index room) : vectors_(room, round_up(units, dense_step)), units_(units) {}

Index Basis::bytes(Index units, Index room) {
  return room * round_up(units, dense_step) * Index{sizeof(double)};
}

Basis Basis::copy() const {
  Basis same(units_, size_);
  std::copy_n(vectors_.values().begin(), same.vectors_.values().size(), same.vectors_.values().begin());
  same.size_ = size_;
  return same;
}

void Basis::take_out_of(double* vector) const {
  const MatrixView spanned = vectors_.view().row_block({0, size_});
  std::vector<double> parts(size_);
  multiply_vector(spanned, vector, parts.data());
  for (double& part : parts) part = -part;
  add_scaled_rows(spanned, parts.data(), vector);
}

void Basis::add(std::span<const double> column, const Basis* given) {
  const std::span<double> next = vectors_.row(size_);
  std::fill(std::ranges::copy(column, next.begin()).out, next.end(), 0.0);
  const auto measure = [&] {
    double square = 0.0;
    squared_lengths(vectors_.view().row_block({size_, size_ + 1}), &square);
    return std::sqrt(square);
  };
  double length = measure();
  const double rounding = 1e-7 * std::max(length, 1.0);
  // What is left after much has cancelled is no longer orthogonal, and goes round again.
  for (double before = HUGE_VAL; length < 0.7 * before && length > rounding;) {
    if (given != nullptr) given->take_out_of(next.data());
    take_out_of(next.data());
    before = std::exchange(length, measure());
  }
  if (length <= rounding) return;
  for (double& value : next) value *= 1.0 / length;
  ++size_;
}

}  // namespace mmdkit::associate

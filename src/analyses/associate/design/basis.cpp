#include "analyses/associate/design/basis.hpp"

#include <cmath>
#include <utility>

#include "kernel/algebra/dense.hpp"

namespace mmdkit::associate {

Basis::Basis(Index units, Index room)
    : vectors_(std::min(room, units), round_up(units, dense_step)), units_(units) {}

Index Basis::bytes(Index units, Index room) {
  return room * round_up(units, dense_step) * Index{sizeof(double)};
}

std::vector<double> Basis::coordinates(std::span<const double> column) const {
  std::vector<double> padded(vectors_.columns());
  std::ranges::copy(column, padded.begin());
  std::vector<double> parts(size_);
  multiply_vector(view(), padded.data(), parts.data());
  return parts;
}

Basis Basis::vectors_at(const Basis& places) const {
  Basis found(units_, places.size());
  std::ranges::fill(found.vectors_.values(), 0.0);
  for (; found.size_ < places.size(); ++found.size_)
    add_scaled_rows(view(), places[found.size_].data(), found.vectors_.row(found.size_).data());
  return found;
}

void Basis::take_out_of(double* vector) const {
  std::vector<double> parts(size_);
  multiply_vector(view(), vector, parts.data());
  for (double& part : parts) part = -part;
  add_scaled_rows(view(), parts.data(), vector);
}

void Basis::add(std::span<const double> column, const Basis* given) {
  if (size_ == units_) return;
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

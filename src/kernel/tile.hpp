#pragma once

#include <cstddef>

#include "base/matrix.hpp"
#include "mmdkit/kernel.hpp"

namespace mmdkit {

/// Tile sides are multiples of this, which every vector loop's step divides.
inline constexpr Index tile_step = 48;
inline constexpr Index max_tile_side = 288;

constexpr Index bytes_per_value(Precision precision) { return precision == Precision::float64 ? 8 : 4; }

/// One number for each pair of two runs of rows, in aligned memory for side x side values that someone else
/// owns.
struct Tile {
  std::byte* memory = nullptr;
  Precision precision = Precision::float64;
  Index side = 0;
  Index rows = 0;
  Index columns = 0;
  /// Both runs are the same rows. Only the diagonal and what lies above it are then kept.
  bool diagonal = false;

  /// Whether every entry of the memory is a pair that counts.
  [[nodiscard]] bool whole() const { return !diagonal && rows == side && columns == side; }
  template <typename Real>
  [[nodiscard]] View<Real> view() const {
    return {reinterpret_cast<Real*>(memory), rows, columns, side};
  }
  [[nodiscard]] double at(Index i, Index j) const {
    return precision == Precision::float64 ? view<double>()(i, j) : view<float>()(i, j);
  }
};

/// Calls action(Real()) with the type of a precision.
template <typename Action>
decltype(auto) with_real(Precision precision, Action action) {
  if (precision == Precision::float32) return action(0.0F);
  return action(0.0);
}

}  // namespace mmdkit

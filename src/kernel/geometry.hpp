#pragma once

#include <span>

#include "mmdkit/kernel.hpp"

namespace mmdkit {

/// The number that stands for a pair of rows, and of which a kernel is a function. The squares of the
/// distances come first, in the order of Distance, since bandwidths are taken from them.
enum class Geometry {
  squared_distance,
  manhattan,
  cosine,
  correlation,
  bray_curtis,
  jaccard,
  given_distance,
  dot_product,
  given
};

constexpr Geometry geometry_of(Distance distance) { return static_cast<Geometry>(distance); }
constexpr bool is_distance(Geometry geometry) { return geometry < Geometry::dot_product; }
/// Whether a source holds the numbers of the pairs themselves, as a symmetric N x N matrix, and not rows.
constexpr bool is_given(Geometry geometry) {
  return geometry == Geometry::given_distance || geometry == Geometry::given;
}
/// Whether the geometry is the Euclidean distance between rows that place_row has moved.
constexpr bool is_euclidean(Geometry geometry) {
  return geometry == Geometry::squared_distance || geometry == Geometry::cosine ||
         geometry == Geometry::correlation;
}

/// Whether place_row changes anything.
constexpr bool moves_rows(Geometry geometry) {
  return geometry == Geometry::cosine || geometry == Geometry::correlation || geometry == Geometry::jaccard;
}
/// Brings a row into the form in which it is packed: of length 1, about its mean for the correlation, or as
/// its presences for Jaccard's distance.
void place_row(Geometry geometry, std::span<double> row);

/// The plain formula for two rows as they are stored, and the scalar twin of the vector loops.
double pair_number(Geometry geometry, std::span<const double> a, std::span<const double> b);

}  // namespace mmdkit

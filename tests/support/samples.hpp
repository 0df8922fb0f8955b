#pragma once

#include <cmath>
#include <vector>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

inline Matrix normal_rows(Index rows, Index columns, std::uint64_t seed, double shift = 0.0) {
  Stream random(seed, "test rows");
  Matrix values(rows, columns);
  for (double& value : values.values()) value = shift + random.normal();
  return values;
}

/// The definition, term by term.
inline double plain_pair(Geometry geometry, std::span<const double> a, std::span<const double> b) {
  const double* const x = a.data();
  const double* const y = b.data();
  long double sum = 0.0L;
  for (std::size_t k = 0, size = a.size(); k < size; ++k) {
    sum += geometry == Geometry::dot_product ? x[k] * y[k] : (x[k] - y[k]) * (x[k] - y[k]);
  }
  return static_cast<double>(sum);
}

}  // namespace mmdkit

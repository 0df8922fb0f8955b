#pragma once

#include "analyses/kmm/kernel_problem.hpp"
#include "support/samples.hpp"

namespace mmdkit::weighting {

/// Normal training rows, then normal test rows with another mean.
inline Matrix shifted_samples(Index m, Index n, Index features) {
  Matrix rows = normal_rows(m + n, features, 1);
  for (double& value : rows.values().subspan(m * features)) value += 0.5;
  return rows;
}

inline double gaussian(const Matrix& rows, Index i, Index j, double sigma) {
  return std::exp(-0.5 * plain_pair(Geometry::squared_distance, rows.row(i), rows.row(j)) / (sigma * sigma));
}

}  // namespace mmdkit::weighting

#pragma once

#include <optional>
#include <string>

namespace mmdkit {

/// How the distance r between two rows is measured.
enum class Distance {
  euclidean,
  manhattan,
  cosine,       ///< sqrt(2 (1 - the cosine of the angle))
  correlation,  ///< sqrt(2 (1 - Pearson's correlation))
  bray_curtis,  ///< sum |x - y| / sum (x + y)
  jaccard,      ///< Among the features that either row has, the fraction that only one has.
  precomputed,  ///< The data are the N x N matrix of distances.
};

/// r is the distance between two rows, and sigma the bandwidth.
enum class KernelKind {
  gaussian,     ///< exp(-r^2 / (2 sigma^2))
  laplacian,    ///< exp(-r / sigma)
  imq,          ///< (1 + r^2 / sigma^2)^(-1/2)
  energy,       ///< -r, which makes MMD^2 the energy distance
  linear,       ///< x.y
  polynomial,   ///< (offset + gamma x.y)^degree
  precomputed,  ///< The data are the N x N Gram matrix.
  matern32,     ///< (1 + s) exp(-s), with s = sqrt(3) r / sigma
  matern52,     ///< (1 + s + s^2 / 3) exp(-s), with s = sqrt(5) r / sigma
  squared,      ///< -r^2 / 2, which makes the test that of PERMANOVA
};

/// The arithmetic of distances and kernel values. Sums over tiles are exact with either.
enum class Precision { float64, float32 };

struct KernelOptions {
  KernelKind kind = KernelKind::gaussian;
  /// The bandwidth sigma. When empty, the median of the non-zero distances between pooled rows.
  std::optional<double> bandwidth;
  int degree = 2;
  double offset = 1.0;
  Distance distance = Distance::euclidean;
  /// The polynomial kernel's factor on x.y.
  double gamma = 1.0;
};

/// The kernel that a result was computed with.
struct KernelUsed {
  std::string name;
  std::optional<double> bandwidth;  ///< Empty for a kernel that has none.
  std::string formula;
  Distance distance = Distance::euclidean;
};

}  // namespace mmdkit

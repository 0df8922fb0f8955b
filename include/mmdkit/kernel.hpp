#pragma once

#include <optional>
#include <string>

namespace mmdkit {

/// r is the Euclidean distance between two rows, and sigma the bandwidth.
enum class KernelKind {
  gaussian,     ///< exp(-r^2 / (2 sigma^2))
  laplacian,    ///< exp(-r / sigma)
  imq,          ///< (1 + r^2 / sigma^2)^(-1/2)
  energy,       ///< -r, which makes MMD^2 the energy distance
  linear,       ///< x.y
  polynomial,   ///< (offset + x.y)^degree
  precomputed,  ///< The data are the N x N Gram matrix.
};

/// The arithmetic of distances and kernel values. Sums over tiles are exact with either.
enum class Precision { float64, float32 };

struct KernelOptions {
  KernelKind kind = KernelKind::gaussian;
  /// sigma. When empty, the median of the non-zero distances between pooled rows.
  std::optional<double> bandwidth;
  int degree = 2;
  double offset = 1.0;
};

/// The kernel that a result was computed with.
struct KernelUsed {
  std::string name;
  std::optional<double> bandwidth;  ///< Empty for a kernel that has none.
  std::string formula;
};

}  // namespace mmdkit

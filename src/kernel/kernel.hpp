#pragma once

#include "base/names.hpp"
#include "mmdkit/kernel.hpp"

namespace mmdkit {

inline constexpr Names<KernelKind, 7> kernel_names{
    {"gaussian", "laplacian", "imq", "energy", "linear", "polynomial", "precomputed"}};
inline constexpr Names<Precision, 2> precision_names{{"double", "single"}};

/// The number that stands for a pair of rows, and of which the kernel is a function.
enum class Geometry { squared_distance, dot_product, given };

/// A kernel whose bandwidth is settled.
struct Kernel {
  KernelKind kind = KernelKind::gaussian;
  double bandwidth = 1.0;
  int degree = 2;
  double offset = 1.0;
  /// Lets the linear kernel be computed as -r^2 / 2, which does not cancel far from the origin. The two
  /// differ by f(x) + f(y), which drops out of any contrast whose weights sum to zero, and so out of MMD^2.
  bool for_contrasts = false;

  [[nodiscard]] Geometry geometry() const;
  /// The plain formula, and the scalar twin of the vector loops.
  double operator()(double pair) const;
  [[nodiscard]] KernelUsed describe() const;
};

/// These kernels are also the bounded ones: their values lie in [0, 1].
bool has_bandwidth(KernelKind kind);

/// Throws a usage error for a bandwidth, degree or offset that makes no kernel.
void validate(const KernelOptions& options);
void validate_bandwidth(double bandwidth);

}  // namespace mmdkit

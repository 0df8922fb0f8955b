#pragma once

#include <functional>
#include <string_view>
#include <tuple>

#include "base/error.hpp"
#include "base/names.hpp"
#include "kernel/geometry.hpp"

namespace mmdkit {

/// A kernel whose bandwidth is settled: a geometry, and a profile that turns its number into the kernel's
/// value. Make one with kernel_of or contrast_kernel.
struct Kernel {
  KernelKind kind = KernelKind::gaussian;
  double bandwidth = 1.0;
  int degree = 2;
  double offset = 1.0;
  /// This flag lets the linear kernel be computed as -r^2 / 2, which does not cancel far from the origin. The
  /// two differ by f(x) + f(y), which drops out of any contrast whose weights sum to zero, and so out of
  /// MMD^2.
  bool for_contrasts = false;
  Distance distance = Distance::euclidean;
  double gamma = 1.0;

  [[nodiscard]] Geometry geometry() const;
  /// Whether the kernel is positive definite only on contrasts, and so has no feature map until it is
  /// centred.
  [[nodiscard]] bool needs_centring() const;
  /// Whether MMD^2 is sure to be a squared distance, and so never negative.
  [[nodiscard]] bool gives_distances() const;
  /// The profile: the plain formula, and the scalar twin of the vector loops.
  double operator()(double pair) const;
  [[nodiscard]] KernelUsed describe() const;
};

/// All that the rest of the program knows about a kind of kernel.
struct KernelTraits {
  enum Property : unsigned {
    /// The kernel has a length scale.
    scaled = 1,
    /// The kernel's values lie in [0, 1].
    within_unit = 2,
    /// Every Gram matrix of the kernel is positive semi-definite.
    definite = 4,
    /// The kernel needs only the root of its distance to be Euclidean, which holds for all distances that
    /// mmdkit computes.
    any_distance = 8,
  };

  std::string_view name;
  /// The kernel's name as a sentence spells it.
  std::string_view title;
  /// The formula as a format string: {0} is the offset, {1} the degree, and {2} gamma unless that is 1.
  std::string_view formula;
  /// The geometry under the default distance.
  Geometry geometry;
  unsigned properties;
  double (*profile)(const Kernel& kernel, double pair);

  [[nodiscard]] bool has_bandwidth() const { return (properties & scaled) != 0; }
  [[nodiscard]] bool is_bounded() const { return (properties & within_unit) != 0; }
  [[nodiscard]] bool is_positive_definite() const { return (properties & definite) != 0; }
};

/// all_kernels has a row for each KernelKind, in the order of that enumeration.
inline constexpr std::size_t kernel_count = 10;
extern const std::array<KernelTraits, kernel_count> all_kernels;
extern const Names<KernelKind, kernel_count> kernel_names;
inline constexpr Names<Distance, 7> distance_names{
    {"euclidean", "manhattan", "cosine", "correlation", "bray-curtis", "jaccard", "precomputed"}};
/// The distances' names as a sentence spells them.
inline constexpr Names<Distance, 7> distance_titles{
    {"Euclidean", "Manhattan", "cosine", "correlation", "Bray-Curtis", "Jaccard", "given"}};
inline constexpr Names<Precision, 2> precision_names{{"double", "single"}};

inline const KernelTraits& traits(KernelKind kind) { return all_kernels[static_cast<std::size_t>(kind)]; }

/// Lists the kernels that have a property, for a message: "gaussian, laplacian or imq".
std::string kernels_where(const std::function<bool(const KernelTraits&)>& holds);

/// The options' kernel, with their own bandwidth unless one has been `settled`.
Kernel kernel_of(const KernelOptions& options, std::optional<double> settled = {});
/// The kernel that kernel_of gives, but with `for_contrasts` set.
Kernel contrast_kernel(const KernelOptions& options, std::optional<double> settled = {});

/// Throws a usage error for a bandwidth, degree or offset that makes no kernel.
void validate(const KernelOptions& options);
void validate_bandwidth(double bandwidth);
/// Throws a usage error unless the kernel has rows and gives_distances. `user` is like "--landmarks".
void require_feature_space(const Kernel& kernel, std::string_view user);

/// The error to throw when a sum of kernel values is not finite.
[[nodiscard]] inline Error kernel_overflow_error(std::string_view kernel_name) {
  return input_error("the values of the {} kernel overflow; scale the data down, as with --transform zscore",
                     kernel_name);
}

}  // namespace mmdkit

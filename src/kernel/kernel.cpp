#include "kernel/kernel.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr int max_degree = 100;

using enum KernelTraits::Property;
using enum Geometry;

double matern(double s, double curvature) {
  return s > 1e3 ? 0.0 : (1.0 + s + curvature * s * s) * std::exp(-s);
}

}  // namespace

constexpr std::array<KernelTraits, kernel_count> all_kernels{{
    {"gaussian", "Gaussian", "exp(-r^2 / (2 sigma^2))", squared_distance, scaled | within_unit | definite,
     [](const Kernel& k, double r2) { return std::exp(-r2 / (2.0 * k.bandwidth * k.bandwidth)); }},
    {"laplacian", "Laplacian", "exp(-r / sigma)", squared_distance,
     scaled | within_unit | definite | any_distance,
     [](const Kernel& k, double r2) { return std::exp(-std::sqrt(r2) / k.bandwidth); }},
    {"imq", "inverse multiquadric", "(1 + r^2 / sigma^2)^(-1/2)", squared_distance,
     scaled | within_unit | definite,
     [](const Kernel& k, double r2) { return 1.0 / std::sqrt(1.0 + r2 / (k.bandwidth * k.bandwidth)); }},
    {"energy", "energy", "-r", squared_distance, any_distance,
     [](const Kernel&, double r2) { return -std::sqrt(r2); }},
    {"linear", "linear", "x.y", dot_product, definite,
     [](const Kernel& k, double pair) { return k.for_contrasts ? -0.5 * pair : pair; }},
    {"polynomial", "polynomial", "({0} + {2}x.y)^{1}", dot_product, definite,
     [](const Kernel& k, double dot) { return std::pow(k.offset + k.gamma * dot, k.degree); }},
    {"precomputed", "precomputed", "the given Gram matrix", given, 0,
     [](const Kernel&, double value) { return value; }},
    {"matern32", "Matérn 3/2", "(1 + sqrt(3) r / sigma) exp(-sqrt(3) r / sigma)", squared_distance,
     scaled | within_unit | definite,
     [](const Kernel& k, double r2) { return matern(std::sqrt(3.0 * r2) / k.bandwidth, 0.0); }},
    {"matern52", "Matérn 5/2", "(1 + sqrt(5) r / sigma + 5 r^2 / (3 sigma^2)) exp(-sqrt(5) r / sigma)",
     squared_distance, scaled | within_unit | definite,
     [](const Kernel& k, double r2) { return matern(std::sqrt(5.0 * r2) / k.bandwidth, 1.0 / 3.0); }},
    {"squared", "squared-distance", "-r^2 / 2", squared_distance, 0,
     [](const Kernel&, double r2) { return -0.5 * r2; }},
}};

constexpr Names<KernelKind, kernel_count> kernel_names = [] {
  Names<KernelKind, kernel_count> names;
  std::ranges::transform(all_kernels, names.words.begin(), &KernelTraits::name);
  return names;
}();

Geometry Kernel::geometry() const {
  const bool is_radial =
      traits(kind).geometry == squared_distance || (kind == KernelKind::linear && for_contrasts);
  return is_radial ? geometry_of(distance) : traits(kind).geometry;
}

bool Kernel::needs_centring() const {
  return is_distance(geometry()) && (kind == KernelKind::linear || !traits(kind).is_positive_definite());
}

bool Kernel::gives_distances() const {
  if (is_given(geometry())) return false;
  return is_euclidean(geometry_of(distance)) || (traits(kind).properties & any_distance) != 0;
}

double Kernel::operator()(double pair) const { return traits(kind).profile(*this, pair); }

KernelUsed Kernel::describe() const {
  const KernelTraits& row = traits(kind);
  return {
      std::string(row.name), row.has_bandwidth() ? std::optional(bandwidth) : std::nullopt,
      fmt::format(fmt::runtime(row.formula), offset, degree, gamma == 1.0 ? "" : fmt::format("{} ", gamma)),
      distance};
}

std::string kernels_where(const std::function<bool(const KernelTraits&)>& holds) {
  std::vector<std::string> names;
  for (const KernelTraits& row : all_kernels) {
    if (holds(row)) names.emplace_back(row.name);
  }
  return prose_list(names, "or");
}

Kernel kernel_of(const KernelOptions& options, std::optional<double> settled) {
  return {options.kind,   settled.value_or(options.bandwidth.value_or(1.0)),
          options.degree, options.offset,
          false,          options.distance,
          options.gamma};
}

Kernel contrast_kernel(const KernelOptions& options, std::optional<double> settled) {
  Kernel kernel = kernel_of(options, settled);
  kernel.for_contrasts = true;
  return kernel;
}

void validate_bandwidth(double bandwidth) {
  // Outside this range sigma^2 is not a double.
  if (bandwidth >= 1e-150 && bandwidth <= 1e150) return;
  throw usage_error(
      "the bandwidth is {}, and must be positive (from 1e-150 to 1e150); give such a number to "
      "--bandwidth, or leave it out for the median distance",
      bandwidth);
}

void require_feature_space(const Kernel& kernel, std::string_view user) {
  if (is_given(kernel.geometry())) {
    throw usage_error("{} needs the rows themselves; choose a --{} other than precomputed", user,
                      kernel.kind == KernelKind::precomputed ? "kernel" : "distance");
  }
  if (kernel.gives_distances()) return;
  throw usage_error(
      "{} needs a positive definite kernel, which the {} kernel of the {} distance is not; use --kernel {}",
      user, kernel_names[kernel.kind], distance_titles[kernel.distance],
      kernels_where([](const KernelTraits& row) { return (row.properties & any_distance) != 0; }));
}

void validate(const KernelOptions& options) {
  const auto is_radial = [](const KernelTraits& row) { return is_distance(row.geometry); };
  if (options.distance != Distance::euclidean && !is_radial(traits(options.kind))) {
    throw usage_error("the {} kernel is no function of a distance; leave out --distance, or use --kernel {}",
                      kernel_names[options.kind], kernels_where(is_radial));
  }
  if (!(options.gamma > 0.0 && std::isfinite(options.gamma)))
    throw usage_error("--gamma is {}; give a positive number", options.gamma);
  if (options.bandwidth) {
    validate_bandwidth(*options.bandwidth);
    if (!traits(options.kind).has_bandwidth()) {
      throw usage_error("the {} kernel has no bandwidth; leave out --bandwidth, or use --kernel {}",
                        kernel_names[options.kind], kernels_where(&KernelTraits::has_bandwidth));
    }
  }
  if (options.degree < 1 || options.degree > max_degree) {
    throw usage_error("--degree is {}; give a whole number from 1 to {}", options.degree, max_degree);
  }
  if (!(options.offset >= 0.0 && std::isfinite(options.offset))) {
    throw usage_error("--offset is {}, which makes no positive definite kernel; give 0 or more",
                      options.offset);
  }
}

}  // namespace mmdkit

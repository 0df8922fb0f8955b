#include "kernel/kernel.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr int max_degree = 100;

using enum KernelTraits::Property;
using enum Geometry;

}  // namespace

constexpr std::array<KernelTraits, kernel_count> all_kernels{{
    {"gaussian", "Gaussian", "exp(-r^2 / (2 sigma^2))", squared_distance, scaled | within_unit | definite,
     [](const Kernel& k, double r2) { return std::exp(-r2 / (2.0 * k.bandwidth * k.bandwidth)); }},
    {"laplacian", "Laplacian", "exp(-r / sigma)", squared_distance, scaled | within_unit | definite,
     [](const Kernel& k, double r2) { return std::exp(-std::sqrt(r2) / k.bandwidth); }},
    {"imq", "inverse multiquadric", "(1 + r^2 / sigma^2)^(-1/2)", squared_distance,
     scaled | within_unit | definite,
     [](const Kernel& k, double r2) { return 1.0 / std::sqrt(1.0 + r2 / (k.bandwidth * k.bandwidth)); }},
    {"energy", "energy", "-r", squared_distance, 0, [](const Kernel&, double r2) { return -std::sqrt(r2); }},
    {"linear", "linear", "x.y", dot_product, definite,
     [](const Kernel& k, double pair) { return k.for_contrasts ? -0.5 * pair : pair; }},
    {"polynomial", "polynomial", "({0} + x.y)^{1}", dot_product, definite,
     [](const Kernel& k, double dot) { return std::pow(k.offset + dot, k.degree); }},
    {"precomputed", "precomputed", "the given Gram matrix", given, 0,
     [](const Kernel&, double value) { return value; }},
}};

constexpr Names<KernelKind, kernel_count> kernel_names = [] {
  Names<KernelKind, kernel_count> names;
  std::ranges::transform(all_kernels, names.words.begin(), &KernelTraits::name);
  return names;
}();

Geometry Kernel::geometry() const {
  return kind == KernelKind::linear && for_contrasts ? squared_distance : traits(kind).geometry;
}

bool Kernel::needs_centring() const {
  return geometry() == squared_distance &&
         (kind == KernelKind::linear || !traits(kind).is_positive_definite());
}

double Kernel::operator()(double pair) const { return traits(kind).profile(*this, pair); }

KernelUsed Kernel::describe() const {
  const KernelTraits& row = traits(kind);
  return {std::string(row.name), row.has_bandwidth() ? std::optional(bandwidth) : std::nullopt,
          fmt::format(fmt::runtime(row.formula), offset, degree)};
}

std::string kernels_where(const std::function<bool(const KernelTraits&)>& holds) {
  std::vector<std::string> names;
  for (const KernelTraits& row : all_kernels) {
    if (holds(row)) names.emplace_back(row.name);
  }
  return prose_list(names, "or");
}

Kernel kernel_of(const KernelOptions& options, std::optional<double> settled) {
  return {options.kind, settled.value_or(options.bandwidth.value_or(1.0)), options.degree, options.offset};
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

void validate(const KernelOptions& options) {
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

#include "kernel/kernel.hpp"

#include <cmath>

#include "base/error.hpp"

namespace mmdkit {
namespace {

constexpr int max_degree = 100;

std::string formula_of(const Kernel& kernel) {
  switch (kernel.kind) {
    case KernelKind::gaussian:
      return "exp(-r^2 / (2 sigma^2))";
    case KernelKind::laplacian:
      return "exp(-r / sigma)";
    case KernelKind::imq:
      return "(1 + r^2 / sigma^2)^(-1/2)";
    case KernelKind::energy:
      return "-r";
    case KernelKind::linear:
      return "x.y";
    case KernelKind::polynomial:
      return fmt::format("({} + x.y)^{}", kernel.offset, kernel.degree);
    case KernelKind::precomputed:
      break;
  }
  return "the given Gram matrix";
}

}  // namespace

Geometry Kernel::geometry() const {
  if (kind == KernelKind::precomputed) return Geometry::given;
  const bool dot = kind == KernelKind::polynomial || (kind == KernelKind::linear && !for_contrasts);
  return dot ? Geometry::dot_product : Geometry::squared_distance;
}

double Kernel::operator()(double pair) const {
  switch (kind) {
    case KernelKind::gaussian:
      return std::exp(-pair / (2.0 * bandwidth * bandwidth));
    case KernelKind::laplacian:
      return std::exp(-std::sqrt(pair) / bandwidth);
    case KernelKind::imq:
      return 1.0 / std::sqrt(1.0 + pair / (bandwidth * bandwidth));
    case KernelKind::energy:
      return -std::sqrt(pair);
    case KernelKind::linear:
      return for_contrasts ? -0.5 * pair : pair;
    case KernelKind::polynomial:
      return std::pow(offset + pair, degree);
    case KernelKind::precomputed:
      break;
  }
  return pair;
}

KernelUsed Kernel::describe() const {
  return {std::string(kernel_names[kind]), has_bandwidth(kind) ? std::optional(bandwidth) : std::nullopt,
          formula_of(*this)};
}

bool has_bandwidth(KernelKind kind) {
  return kind == KernelKind::gaussian || kind == KernelKind::laplacian || kind == KernelKind::imq;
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
    if (!has_bandwidth(options.kind)) {
      throw usage_error(
          "the {} kernel has no bandwidth; leave out --bandwidth, or use --kernel gaussian, laplacian or imq",
          kernel_names[options.kind]);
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

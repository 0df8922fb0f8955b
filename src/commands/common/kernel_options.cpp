#include "commands/common/options.hpp"

#include <cmath>

#include "base/error.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

namespace {

void declare_distance(OptionSet& options, Distance& distance) {
  options.choice("distance", distance, distance_names.words,
                 "the r of a kernel; if precomputed, the input holds them");
}

}  // namespace

void declare_bandwidth_options(OptionSet& options, std::optional<double>& bandwidth,
                               double* polynomial_gamma) {
  options.number_or("median", "bandwidth", "SIGMA", bandwidth,
                    "the kernel's length scale: a number, or the median distance between rows");
  // Options are read in the order of their declaration, so the kernel and --bandwidth are known by now.
  const auto read_gamma = [&options, &bandwidth, polynomial_gamma](std::span<const std::string> texts) {
    const double gamma = read_number("gamma", texts.front());
    const std::string kernel = options.at("kernel").texts().front();
    if (options.given("bandwidth")) throw usage_error("--gamma and --bandwidth set the same thing; keep one");
    if (gamma <= 0.0) throw usage_error("--gamma is {}; give a positive number", gamma);
    if (kernel == kernel_names[KernelKind::gaussian]) {
      bandwidth = std::sqrt(0.5 / gamma);
    } else if (kernel == kernel_names[KernelKind::polynomial] && polynomial_gamma != nullptr) {
      *polynomial_gamma = gamma;
    } else {
      const bool is_scaled = std::ranges::find(all_kernels, kernel, &KernelTraits::name)->has_bandwidth();
      throw usage_error("--gamma is for the gaussian and polynomial kernels; {}",
                        is_scaled ? fmt::format("give the {} kernel a --bandwidth", kernel) : "leave it out");
    }
  };
  // The Gaussian kernel's gamma is recorded as the bandwidth.
  const auto current = [polynomial_gamma] {
    return polynomial_gamma != nullptr && *polynomial_gamma != 1.0 ? Value(*polynomial_gamma) : Value();
  };
  options.add(
      {.name = "gamma",
       .value_name = "G",
       .help = "as in scikit-learn: the gaussian kernel is exp(-G r^2), and the polynomial takes G x.y",
       .read = read_gamma,
       .current = current,
       .decides_answer = polynomial_gamma != nullptr});
}

void declare_polynomial_options(OptionSet& options, int& degree, double& offset) {
  options.value("degree", "N", degree, "of the polynomial kernel, (offset + x.y)^degree");
  options.value("offset", "C", offset, "of the polynomial kernel");
}

void declare_kernel_options(OptionSet& options, KernelOptions& kernel) {
  options.section("Kernel");
  options.choice("kernel", kernel.kind, kernel_names.words, "how alike two rows are");
  declare_distance(options, kernel.distance);
  declare_bandwidth_options(options, kernel.bandwidth, &kernel.gamma);
  declare_polynomial_options(options, kernel.degree, kernel.offset);
}

void declare_kernel_list(OptionSet& options, std::vector<KernelKind>& kinds, Distance& distance) {
  options
      .choices("kernel", kinds, kernel_names.words, /*distinct=*/true, "one kernel, or for a sweep several")
      .value_name = "NAME,...";
  declare_distance(options, distance);
}

}  // namespace mmdkit

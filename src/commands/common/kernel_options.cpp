#include "commands/common/options.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

void declare_bandwidth_options(OptionSet& options, std::optional<double>& bandwidth) {
  options.add({.name = "bandwidth",
               .value_name = "SIGMA",
               .help = "the kernel's length scale: a number, or the median distance between rows",
               .read =
                   [&bandwidth](std::span<const std::string> texts) {
                     if (lower_case(trim(texts.front())) != "median")
                       bandwidth = read_number("bandwidth", texts.front());
                   },
               .current = [&bandwidth] { return bandwidth ? Value(*bandwidth) : Value("median"); }});
  // Options are read in the order of their declaration, so the kernel and --bandwidth are known by now.
  const auto read_gamma = [&](std::span<const std::string> texts) {
    const double gamma = read_number("gamma", texts.front());
    const Value kernels = options.at("kernel").current();
    const auto& list = kernels.as<Value::List>();
    const auto& kernel = (list.empty() ? kernels : list.front()).as<std::string>();
    if (options.given("bandwidth")) throw usage_error("--gamma and --bandwidth set the same thing; keep one");
    if (kernel != kernel_names[KernelKind::gaussian]) {
      throw usage_error("--gamma is for the gaussian kernel only; give the {} kernel a --bandwidth", kernel);
    }
    if (gamma <= 0.0) throw usage_error("--gamma is {}; give a positive number", gamma);
    bandwidth = std::sqrt(0.5 / gamma);
  };
  options.add({.name = "gamma",
               .value_name = "G",
               .help = "the gaussian kernel as exp(-G r^2): scikit-learn's gamma, and kernlab's sigma",
               .read = read_gamma,
               .current = [] { return Value(); },
               .decides_answer = false});  // It is recorded as the bandwidth.
}

void declare_polynomial_options(OptionSet& options, int& degree, double& offset) {
  options.value("degree", "N", degree, "of the polynomial kernel, (offset + x.y)^degree");
  options.value("offset", "C", offset, "of the polynomial kernel");
}

void declare_kernel_options(OptionSet& options, KernelOptions& kernel) {
  options.section("Kernel");
  options.choice("kernel", kernel.kind, kernel_names.words, "how alike two rows are");
  declare_bandwidth_options(options, kernel.bandwidth);
  declare_polynomial_options(options, kernel.degree, kernel.offset);
}

void declare_kernel_list(OptionSet& options, std::vector<KernelKind>& kinds) {
  // All but the last, since a precomputed kernel is the only one of its data.
  options
      .choices("kernel", kinds, Words(kernel_names.words).first(kernel_count - 1), /*distinct=*/true,
               "one kernel, or for a sweep several")
      .value_name = "NAME,...";
}

}  // namespace mmdkit

#include "kernel_options.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

void declare_bandwidth_options(OptionSet& options, std::optional<double>& bandwidth, const KernelKind& kind) {
  options.add({.name = "bandwidth",
               .value_name = "SIGMA",
               .help = "the kernel's length scale: a number, or the median distance between rows",
               .read =
                   [&bandwidth](const std::string& text) {
                     if (lower_case(trim(text)) != "median")
                       bandwidth = OptionSet::read_number("bandwidth", text);
                   },
               .current = [&bandwidth] { return bandwidth ? Value(*bandwidth) : Value("median"); }});
  // Options are read in the order in which they were declared, so the kernel and --bandwidth are known by
  // now.
  const auto read_gamma = [&](const std::string& text) {
    const double gamma = OptionSet::read_number("gamma", text);
    if (options.given("bandwidth")) throw usage_error("--gamma and --bandwidth set the same thing; keep one");
    if (kind != KernelKind::gaussian) {
      throw usage_error("--gamma is for the gaussian kernel only; give the {} kernel a --bandwidth",
                        kernel_names[kind]);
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
  options.choice("kernel", kernel.kind, kernel_names, "how alike two rows are");
  declare_bandwidth_options(options, kernel.bandwidth, kernel.kind);
  declare_polynomial_options(options, kernel.degree, kernel.offset);
}

void declare_kernel_list(OptionSet& options, std::vector<KernelKind>& kinds, KernelKind& first) {
  const std::vector<std::string> words(kernel_names.words.begin(), kernel_names.words.end() - 1);
  const auto read = [words, &kinds, &first, holds_default = true](const std::string& text) mutable {
    if (std::exchange(holds_default, false)) kinds.clear();
    for (const std::string& word : split(text.empty() ? "," : text, ',')) {
      const auto kind = static_cast<KernelKind>(OptionSet::read_choice("kernel", word, words));
      if (std::find(kinds.begin(), kinds.end(), kind) == kinds.end()) kinds.push_back(kind);
    }
    if (!kinds.empty()) first = kinds.front();
  };
  const auto current = [&kinds] {
    Value::List names;
    for (const KernelKind kind : kinds) names.emplace_back(kernel_names[kind]);
    return Value(names);
  };
  options.add({"kernel", "NAME,...", "one kernel, or for a sweep several", Option::Arity::repeated, read,
               current, words});
}

}  // namespace mmdkit

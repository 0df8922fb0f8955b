#pragma once

#include "cli/option_set.hpp"
#include "mmdkit/kernel.hpp"

namespace mmdkit {

/// --bandwidth and --gamma, in the current section. `kind` is only read to refuse --gamma with other kernels.
void declare_bandwidth_options(OptionSet& options, std::optional<double>& bandwidth, const KernelKind& kind);

/// --degree and --offset, in the current section.
void declare_polynomial_options(OptionSet& options, int& degree, double& offset);

/// The section with --kernel and all of the above.
void declare_kernel_options(OptionSet& options, KernelOptions& kernel);

/// --kernel as a list, in the current section. `first` follows the list's first entry.
void declare_kernel_list(OptionSet& options, std::vector<KernelKind>& kinds, KernelKind& first);

}  // namespace mmdkit

#pragma once

#include "commands/option_set.hpp"
#include "io/load/load_cohort.hpp"
#include "mmdkit/kernel.hpp"

namespace mmdkit {

/// Declares how files are read: --samples-in, --id, --na and the details of text.
void declare_read_options(OptionSet& options, ReadOptions& read);

/// Declares --sheet and --ignore, in the current section.
void declare_metadata_options(OptionSet& options, CohortRequest& request);

/// Declares --type, in the current section.
void declare_types(OptionSet& options, CohortRequest& request);

/// Declares the options on reading and metadata, and those that choose groups, rows and features and prepare
/// them.
void declare_input_options(OptionSet& options, CohortRequest& request);

/// Declares the input options but --by and --groups, starting in the current section.
void declare_ungrouped_options(OptionSet& options, CohortRequest& request);

/// The choices of --kernel in a command that has only the Gaussian.
inline constexpr std::array<std::string_view, 1> gaussian_only{"gaussian"};

/// Declares --bandwidth and --gamma, in the current section. --kernel must come before them.
void declare_bandwidth_options(OptionSet& options, std::optional<double>& bandwidth,
                               double* polynomial_gamma = nullptr);

/// Declares --degree and --offset, in the current section.
void declare_polynomial_options(OptionSet& options, int& degree, double& offset);

/// Declares the section with --kernel, --distance, the bandwidth and the polynomial options.
void declare_kernel_options(OptionSet& options, KernelOptions& kernel);

/// Declares --kernel as a list, in the current section.
void declare_kernel_list(OptionSet& options, std::vector<KernelKind>& kinds, Distance& distance);

}  // namespace mmdkit

#pragma once

#include "commands/option_set.hpp"
#include "io/load/load_cohort.hpp"
#include "mmdkit/kernel.hpp"

namespace mmdkit {

/// How files are read: --samples-in, --id, --na and the details of text.
void declare_read_options(OptionSet& options, ReadOptions& read);

/// --sheet and --ignore, in the current section.
void declare_metadata_options(OptionSet& options, CohortRequest& request);

/// All of those, and the options that choose groups, rows and features and prepare them.
void declare_input_options(OptionSet& options, CohortRequest& request);

/// The same without --by and --groups. It starts in the current section.
void declare_ungrouped_options(OptionSet& options, CohortRequest& request);

/// The choices of --kernel where there is no other.
inline constexpr std::array<std::string_view, 1> gaussian_only{"gaussian"};

/// --bandwidth and --gamma, in the current section. --kernel must come before them.
void declare_bandwidth_options(OptionSet& options, std::optional<double>& bandwidth,
                               double* polynomial_gamma = nullptr);

/// --degree and --offset, in the current section.
void declare_polynomial_options(OptionSet& options, int& degree, double& offset);

/// The section with --kernel and all of the above.
void declare_kernel_options(OptionSet& options, KernelOptions& kernel);

/// --kernel as a list, in the current section.
void declare_kernel_list(OptionSet& options, std::vector<KernelKind>& kinds, Distance& distance);

}  // namespace mmdkit

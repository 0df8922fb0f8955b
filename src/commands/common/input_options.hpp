#pragma once

#include "commands/option_set.hpp"
#include "io/load/load_cohort.hpp"

namespace mmdkit {

/// How files are read: --samples-in, --id, --na and the details of text.
void declare_read_options(OptionSet& options, ReadOptions& read);

/// --sheet and --ignore, in the current section.
void declare_metadata_options(OptionSet& options, CohortRequest& request);

/// All of those, and the options that choose groups, rows and features and prepare them.
void declare_input_options(OptionSet& options, CohortRequest& request);

}  // namespace mmdkit

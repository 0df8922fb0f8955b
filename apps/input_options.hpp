#pragma once

#include "cli/option_set.hpp"
#include "io/load_cohort.hpp"

namespace mmdkit {

/// How files are read: --samples-in, --id, --na and the details of text.
void declare_read_options(OptionSet& options, ReadOptions& read);

/// Those, and --by, --groups and the options of metadata and preparation.
void declare_input_options(OptionSet& options, CohortRequest& request);

}  // namespace mmdkit

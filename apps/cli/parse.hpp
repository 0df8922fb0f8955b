#pragma once

#include <string>
#include <vector>

#include "cli/option_set.hpp"

namespace mmdkit {

/// Sets the options from the arguments, then the remaining ones from the file that --config names.
/// Returns the inputs: the arguments that belong to no option, or else the config's `input` lines.
std::vector<std::string> parse_arguments(const std::vector<std::string>& arguments, OptionSet& options);

}  // namespace mmdkit

#pragma once

#include <string>

#include "commands/command.hpp"

namespace mmdkit {

/// For `mmdkit --help`.
std::string overview_text();

/// For `mmdkit COMMAND --help`. The options must still hold their defaults.
std::string help_text(const CommandHelp& help, const OptionSet& options);

}  // namespace mmdkit

#pragma once

#include <string>

#include "commands/command.hpp"

namespace mmdkit {

/// The text of `mmdkit --help`.
std::string overview_text();

/// The text of `mmdkit COMMAND --help`. The options must still hold their defaults.
std::string help_text(const CommandHelp& help, const OptionSet& options);

}  // namespace mmdkit

#pragma once

#include "commands/door.hpp"

namespace mmdkit {

/// The options that only the command line has.
struct ShellOptions {
  bool json = false;
  bool quiet = false;
  std::string config;
  bool help = false;
  bool version = false;

  void declare(OptionSet& options);
};

struct CommandLine {
  /// The settings of the command itself, without those of the command line alone.
  std::vector<Setting> settings;
  /// The arguments that belong to no option, or else the config's `input` lines.
  std::vector<Input> inputs;
};

/// Sets the options from the arguments, then the remaining ones from the file that --config names.
CommandLine parse_arguments(const std::vector<std::string>& arguments, OptionSet& options);

}  // namespace mmdkit

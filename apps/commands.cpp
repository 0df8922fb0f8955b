#include "cli/command.hpp"

namespace mmdkit {

const std::vector<CommandEntry>& all_commands() {
  static const std::vector<CommandEntry> commands = {};
  return commands;
}

}  // namespace mmdkit

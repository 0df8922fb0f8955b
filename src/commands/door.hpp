#pragma once

#include "commands/command.hpp"
#include "commands/running/run_options.hpp"

namespace mmdkit {

/// A command with its own options and those of every run, at their defaults.
struct DeclaredCommand {
  /// Throws a usage error if there is no such command.
  explicit DeclaredCommand(std::string_view name) : entry(find_command(name)), command(entry.make()) {
    command->declare(options);
    run.declare(options);
  }

  const CommandEntry& entry;
  std::unique_ptr<Command> command;
  RunOptions run;
  OptionSet options;
};

/// Collective. The one door: the command line, mmdkit::run and any binding all come through here. The
/// options `threads` and `memory` replace the context's. Only the root's report is sure to be whole.
Report run(std::string_view command, const std::vector<Setting>& options, const std::vector<Input>& inputs,
           const Context& context, const Delivery& delivery);

/// Collective. The door for a caller that only prints the report, so that its long parts need never be whole.
/// `show` is called on every rank.
Status run(std::string_view command, const std::vector<Setting>& options, const std::vector<Input>& inputs,
           const Context& context, const Delivery& delivery, const std::function<void(const Draft&)>& show);

}  // namespace mmdkit

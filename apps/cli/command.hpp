#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/option_set.hpp"
#include "parallel/context.hpp"
#include "report/report.hpp"

namespace mmdkit {

/// What a command is run with, besides the variables that its own options set.
struct Invocation {
  Context context;
  /// The arguments that belong to no option.
  std::vector<std::string> inputs;
  std::uint64_t seed = 0;
  /// --force: existing output may be replaced.
  bool force = false;
  /// --out was given, so tables, arrays and figures will be written.
  bool writes_files = false;
  const OptionSet& options;
};

struct Example {
  std::string purpose;
  std::string command_line;
};

struct CommandHelp {
  /// The forms of the command line, each without the leading "mmdkit".
  std::vector<std::string> usage;
  std::string description;
  std::vector<Example> examples;
};

/// One verb of the command line: it declares its options, calls the library and returns a report.
class Command {
 public:
  virtual ~Command() = default;
  [[nodiscard]] virtual CommandHelp help() const = 0;
  virtual void declare(OptionSet& options) = 0;
  /// Whether it writes a file that its arguments name, and so cannot be rehearsed by --dry-run.
  [[nodiscard]] virtual bool writes_own_file() const { return false; }
  /// For --dry-run, which times one pass over the data: how many a run usually takes.
  [[nodiscard]] virtual Index usual_passes() const { return 1; }
  /// Collective. Only the root's report is used.
  virtual Report run(const Invocation& invocation) = 0;
};

struct CommandEntry {
  std::string_view name;
  std::string_view purpose;
  std::unique_ptr<Command> (*make)();
};

/// Every command, in the order in which --help lists them.
const std::vector<CommandEntry>& all_commands();

}  // namespace mmdkit

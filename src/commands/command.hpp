#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "commands/option_set.hpp"
#include "data/cohort/cohort_request.hpp"
#include "parallel/context.hpp"
#include "render/document.hpp"

namespace mmdkit {

/// What a command is run with, besides the variables that its own options set.
struct Invocation {
  Context context;
  const OptionSet& options;
  /// Paths, or names in `in_memory`.
  std::vector<std::string> inputs;
  std::map<std::string, const Data*> in_memory;
  std::uint64_t seed = 0;
  /// --force: existing output may be replaced.
  bool force = false;
  /// The work that only the tables or only the page need is left out unless they are wanted.
  bool wants_tables = false;
  bool wants_page = false;
  /// Receives what loading chooses unasked.
  Choices* choices = nullptr;
  /// See CohortRequest.
  bool hashes_zeros = false;

  /// The request, with the inputs, the seed and the level.
  [[nodiscard]] CohortRequest completed(CohortRequest request) const {
    request.inputs = inputs;
    request.read.in_memory = in_memory;
    request.seed = seed;
    request.choices = choices;
    request.hashes_zeros = hashes_zeros;
    if (options.has("alpha")) request.alpha = options.at("alpha").current().number();
    return request;
  }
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

/// One verb of mmdkit. An object serves one run, which calls declare, load, plan and run in that order.
class Command {
 public:
  virtual ~Command() = default;

  [[nodiscard]] virtual CommandHelp help() const = 0;
  /// Whether the command writes a file that its arguments name, and so cannot be rehearsed by --dry-run.
  [[nodiscard]] virtual bool writes_own_file() const { return false; }
  /// How many passes over the data a run usually takes; --dry-run times one of them.
  [[nodiscard]] virtual Index usual_passes() const { return 1; }

  virtual void declare(OptionSet& options) = 0;
  /// Collective. Checks the options, and then reads the inputs. Returns the result's `inputs`, by which
  /// --resume knows them again.
  virtual Value load(const Invocation& invocation) = 0;
  /// Collective, and quick. The memory of the main computation, so that a run that cannot fit is refused
  /// early.
  [[nodiscard]] virtual MemoryPlan plan(const Invocation& /*invocation*/) const { return {}; }
  /// Collective. The document's fields are the command's own keys. Its late parts may refer to this object.
  virtual Document run(const Invocation& invocation) = 0;
};

struct CommandEntry {
  std::string_view name;
  std::string_view purpose;
  std::unique_ptr<Command> (*make)();
};

/// Every command, in the order in which --help lists them.
const std::vector<CommandEntry>& all_commands();

/// Throws a usage error that lists the commands, if there is none of this name.
const CommandEntry& find_command(std::string_view name);

}  // namespace mmdkit

#include "cli/session.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "cli/help.hpp"
#include "cli/output_folder.hpp"
#include "cli/parse.hpp"
#include "kernel/simd.hpp"
#include "parallel/resources.hpp"
#include "report/json.hpp"

namespace mmdkit {
namespace {

constexpr int result_format_version = 1;

void write_standard_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw resource_error("cannot write to standard output: {}", std::strerror(errno));
  }
}

Status print(const Communicator& comm, std::string_view text) {
  comm.on_root([&] { write_standard_output(text); });
  return Status::finished;
}

std::string version_line() { return fmt::format("mmdkit {}\n", version()); }

const CommandEntry& find_command(const std::string& name) {
  std::vector<std::string> names;
  for (const CommandEntry& entry : all_commands()) {
    if (entry.name == name) return entry;
    names.emplace_back(entry.name);
  }
  throw usage_error("\"{}\" is not a command; choose from {}", name, join(names, ", "));
}

Context make_context(const Communicator& comm, const CommonOptions& common) {
  use_simd(comm, common.simd);
  return {.comm = comm,
          .threads = common.threads ? static_cast<int>(*common.threads) : default_threads(comm),
          .memory_bytes = common.memory_bytes ? *common.memory_bytes : default_memory_bytes(comm),
          .log = std::make_shared<Log>(comm.is_root() && !common.quiet)};
}

/// A command line, parsed.
struct Request {
  std::string_view command;
  const std::vector<std::string>& arguments;
  const CommonOptions& common;
  const OptionSet& options;
  std::vector<std::string> inputs;
};

/// Collective. Everything that depends on the layout or the clock.
Record describe_run(const Context& context, const Request& request,
                    const std::optional<OutputFolder>& folder) {
  std::vector<std::string> command_line{"mmdkit"};
  command_line.insert(command_line.end(), request.arguments.begin(), request.arguments.end());
  Record run{{"ranks", context.comm.size()},
             {"threads", context.threads},
             {"simd", simd_in_use()},
             {"seconds", context.log->seconds()},
             {"memory_bytes", context.memory_bytes},
             {"peak_memory_bytes", context.comm.max(peak_memory_bytes())},
             {"resumed", false},
             {"command_line", command_line}};
  if (folder) run.set_all(folder->describe_run());
  return run;
}

Status show_finished(const Context& context, const CommonOptions& common, const OutputFolder& folder) {
  return print(context.comm, common.json
                                 ? to_json(folder.finished_result()) + '\n'
                                 : fmt::format("{} holds the finished result; nothing to do.\n", common.out));
}

Status execute(const Communicator& comm, Command& command, const Request& request) {
  const CommonOptions& common = request.common;
  Context context = make_context(comm, common);
  for (const std::string& mistake : launch_mistakes(comm, context.threads))
    context.log->note("warning: " + mistake);
  Record result{
      {"command", request.command}, {"version", version()}, {"format_version", result_format_version}};
  const Record options = request.options.resolved();
  std::optional<OutputFolder> folder;
  if (!common.out.empty()) folder.emplace(context, common, result, options);

  Report report;
  try {
    report = command.run(
        {context, request.inputs, common.seed, common.force, folder.has_value(), request.options});
  } catch (const AlreadyFinished&) {
    // The stored result is shown below.
  }
  if (folder && folder->is_finished()) return show_finished(context, common, *folder);

  result.set_all(report.fields);
  result.set_all({{"warnings", context.log->warnings()},
                  {"options", options},
                  {"inputs", report.inputs},
                  {"run", describe_run(context, request, folder)}});
  if (folder) folder->write(context, result, report);
  comm.on_root([&] { write_standard_output(common.json ? to_json(result) + '\n' : report.summary); });
  return report.status;
}

Status run_command(const Communicator& comm, const std::vector<std::string>& arguments) {
  const CommandEntry& entry = find_command(arguments.front());
  const std::unique_ptr<Command> command = entry.make();
  CommonOptions common;
  OptionSet options;
  command->declare(options);
  common.declare(options);
  const auto asks = [&](const char* word) {
    return std::count(arguments.begin(), arguments.end(), word) > 0;
  };
  if (asks("--help") || asks("-h")) return print(comm, help_text(command->help(), options));
  std::vector<std::string> inputs;
  comm.all_or_none([&] { inputs = parse_arguments({arguments.begin() + 1, arguments.end()}, options); });
  if (common.version) return print(comm, version_line());
  common.validate();
  return execute(comm, *command, {entry.name, arguments, common, options, inputs});
}

}  // namespace

Status run_session(const Communicator& comm, const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw usage_error("name a command\n\n{}", trim(overview_text()));
  const std::string& first = arguments.front();
  if (first == "help" && arguments.size() > 1) return run_command(comm, {arguments[1], "--help"});
  if (first == "--help" || first == "-h" || first == "help") return print(comm, overview_text());
  if (first == "--version") return print(comm, version_line());
  return run_command(comm, arguments);
}

}  // namespace mmdkit

#include "cli/session.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "cli/dry_run.hpp"
#include "cli/help.hpp"
#include "cli/manual.hpp"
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
  Context context{.comm = comm,
                  .threads = common.threads ? static_cast<int>(*common.threads) : default_threads(comm),
                  .memory_bytes = common.memory_bytes ? *common.memory_bytes : default_memory_bytes(comm),
                  .log = std::make_shared<Log>(comm.is_root() && !common.quiet)};
  for (const std::string& mistake : launch_mistakes(comm, context.threads))
    context.log->note("warning: " + mistake);
  return context;
}

/// A command with its parsed command line. All methods are collective.
class Execution {
 public:
  struct Request {
    std::string_view name;
    Command& command;
    const std::vector<std::string>& arguments;
    const CommonOptions& common;
    const OptionSet& options;
    std::vector<std::string> inputs;
  };

  Execution(const Communicator& comm, Request request)
      : request_(std::move(request)),
        common_(request_.common),
        context_(make_context(comm, common_)),
        options_(request_.options.resolved()) {}

  Status run() {
    std::optional<OutputFolder> folder;
    if (!common_.out.empty()) folder.emplace(context_, common_, header(), options_);
    Report report;
    try {
      report = call_command(context_);
    } catch (const AlreadyFinished&) {
      // The stored result is shown below.
    }
    if (folder && folder->is_finished()) {
      return show(folder->finished_result(),
                  fmt::format("{} holds the finished result; nothing to do.\n", common_.out));
    }
    Record result = result_of(report, folder ? folder->describe_run() : Record());
    if (folder) folder->write(context_, result, report);
    show(result, report.summary);
    return report.status;
  }

  Status rehearse() {
    if (request_.command.writes_own_file()) {
      throw usage_error("--dry-run estimates an analysis, and does not apply to {}; leave it out",
                        request_.name);
    }
    const Report estimate = dry_run(context_, {!common_.out.empty(), request_.command.usual_passes()},
                                    [&](const Context& context) { call_command(context); });
    return show(result_of({.fields = {{"dry_run", true}}}, estimate.fields), estimate.summary);
  }

 private:
  Report call_command(const Context& context) {
    return request_.command.run(
        {context, request_.inputs, common_.seed, common_.force, !common_.out.empty(), request_.options});
  }

  [[nodiscard]] Record header() const {
    return {{"command", request_.name}, {"version", version()}, {"format_version", result_format_version}};
  }

  /// Everything that depends on the layout or the clock.
  [[nodiscard]] Record describe_run() const {
    const Communicator& comm = context_.comm;
    const Index bytes_sent = comm.bytes_sent();
    std::vector<std::string> command_line{"mmdkit"};
    command_line.insert(command_line.end(), request_.arguments.begin(), request_.arguments.end());
    return {{"ranks", comm.size()},
            {"threads", context_.threads},
            {"simd", simd_in_use()},
            {"seconds", context_.log->seconds()},
            {"memory_bytes", context_.memory_bytes},
            {"peak_memory_bytes", comm.max(peak_memory_bytes())},
            {"tiles", comm.gather(context_.log->workload().tiles_done)},
            {"bytes_sent", comm.gather(bytes_sent)},
            {"resumed", false},
            {"command_line", command_line}};
  }

  [[nodiscard]] Record result_of(const Report& report, const Record& more_of_run) const {
    Record run = describe_run();
    run.set_all(more_of_run);
    Record result = header();
    result.set_all(report.fields);
    result.set_all({{"warnings", context_.log->warnings()},
                    {"options", options_},
                    {"inputs", report.inputs},
                    {"run", run}});
    return result;
  }

  Status show(const Record& result, const std::string& summary) const {
    context_.comm.on_root([&] { write_standard_output(common_.json ? to_json(result) + '\n' : summary); });
    return Status::finished;
  }

  Request request_;
  const CommonOptions& common_;
  Context context_;
  Record options_;
};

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
  Execution execution(comm, {entry.name, *command, arguments, common, options, inputs});
  return common.dry_run ? execution.rehearse() : execution.run();
}

}  // namespace

Status run_session(const Communicator& comm, const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw usage_error("name a command\n\n{}", trim(overview_text()));
  const std::string& first = arguments.front();
  if (first == "help" && arguments.size() > 1) return run_command(comm, {arguments[1], "--help"});
  if (first == "--help" || first == "-h" || first == "help") return print(comm, overview_text());
  if (first == "--version") return print(comm, version_line());
  if (first == "--man-page") return print(comm, man_page());
  if (first == "--bash-completion") return print(comm, bash_completion());
  return run_command(comm, arguments);
}

}  // namespace mmdkit

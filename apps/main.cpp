#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "base/version.hpp"
#include "crash_guard.hpp"
#include "help.hpp"
#include "manual.hpp"
#include "parallel/resources.hpp"
#include "parse.hpp"
#include "render/text_formats.hpp"
#include "signals.hpp"
#include "world.hpp"

namespace mmdkit {
namespace {

/// A write that cannot succeed must fail with a message and an exit code: not kill the process, and not land
/// in some file that was given the number of a closed standard stream.
void make_bad_writes_fail() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

/// Binary inputs are read fastest if all can stay open.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void print_piece(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw resource_error("cannot write to standard output: {}", std::strerror(errno));
}

/// Collective. The root's text goes to standard output.
Status print(const Communicator& comm, std::string_view text) {
  comm.on_root([&] { print_piece(text); });
  return Status::finished;
}

std::string version_line() { return fmt::format("mmdkit {}\n", version()); }

/// Collective. `arguments` follow the command's name.
Status run_command(const Communicator& comm, const std::string& name,
                   const std::vector<std::string>& arguments) {
  DeclaredCommand declared(name);
  ShellOptions shell;
  shell.declare(declared.options);
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0)
    return print(comm, help_text(declared.command->help(), declared.options));
  CommandLine line;
  comm.all_or_none([&] { line = parse_arguments(arguments, declared.options); });
  if (shell.version) return print(comm, version_line());

  Context context{
      .comm = comm,
      .threads = default_threads(comm),
      .memory_bytes = default_memory_bytes(comm),
      .log = std::make_shared<Log>(Resources{.verbose = comm.is_root() && !shell.quiet}.line_sink()),
      .read_guard = crash_guard(/*speaks_first=*/comm.is_root())};
  // With nothing to save or to clear away, a signal may as well end the process at once.
  if ((!declared.run.out.empty() && !declared.run.dry_run) || declared.command->writes_own_file())
    context.cancelled = catch_stop_signals();
  release_stop_signals();
  declared.run.validate(declared.options);  // Before any thread is started.
  unpin_crowded_threads(comm, static_cast<int>(declared.run.threads.value_or(context.threads)));

  Delivery delivery{.tables = false, .command_line = {"mmdkit", name}};
  delivery.command_line.insert(delivery.command_line.end(), arguments.begin(), arguments.end());
  return run(name, line.settings, line.inputs, context, delivery, [&](const Draft& report) {
    comm.on_root(
        [&] { shell.json ? write_json(report, print_piece) : print_piece(terminal_text(report.summary)); });
  });
}

/// Collective. `arguments` follow the program's name.
Status run_program(const Communicator& comm, const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw usage_error("name a command\n\n{}", trim(overview_text()));
  const std::string& first = arguments.front();
  if (first == "help" && arguments.size() > 1) return run_command(comm, arguments[1], {"--help"});
  if (first == "--help" || first == "-h" || first == "help") return print(comm, overview_text());
  if (first == "--version") return print(comm, version_line());
  if (first == "--man-page") return print(comm, man_page());
  if (first == "--bash-completion") return print(comm, bash_completion());
  return run_command(comm, first, {arguments.begin() + 1, arguments.end()});
}

}  // namespace
}  // namespace mmdkit

int main(int argc, char** argv) {
  mmdkit::make_bad_writes_fail();
  mmdkit::allow_many_open_files();
  return static_cast<int>(mmdkit::run_on_world([&](const mmdkit::Communicator& comm) {
    return mmdkit::run_program(comm, {argv + 1, argv + argc});
  }));
}

#include "worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "crash_guard.hpp"
#include "packed_report.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): only Linux declares it in a header.

namespace mmdkit::bindings {
namespace {

// The worker finds its job and a socket under these numbers. It sends each message after its length, and the
// caller cancels by closing its own direction of the socket.
constexpr int job_number = 3;
constexpr int socket_number = 4;

/// These reach all processes of a terminal or a batch job, and what they mean is for the caller to decide.
constexpr std::array callers_signals{SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};

struct Message {
  enum class Kind { line, error, report };

  Kind kind = Kind::line;
  std::string text;
  Status status = Status::finished;
  Bytes report;

  auto fields() { return std::tie(kind, text, status, report); }
};

bool is_readable(int socket, int wait_milliseconds) {
  pollfd watched{.fd = socket, .events = POLLIN};
  return poll(&watched, 1, wait_milliseconds) > 0;
}

/// A copy that no program inherits unasked, under a number above those that the worker is given.
Descriptor private_copy(const Descriptor& file) {
  const int number = fcntl(file.number(), F_DUPFD_CLOEXEC, socket_number + 1);
  if (number < 0) throw resource_error("cannot reach a process to read the files: {}", std::strerror(errno));
  return {number, file.name()};
}

std::array<Descriptor, 2> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    throw resource_error("cannot reach a process to read the files: {}", std::strerror(errno));
  const std::array<Descriptor, 2> both{Descriptor(ends[0], "socket"), Descriptor(ends[1], "socket")};
  return {private_copy(both[0]), private_copy(both[1])};
}

/// Starts a program with these files as its standard error, its job and its socket.
pid_t spawn(std::vector<std::string> words, const std::array<Descriptor, 3>& files) {
  std::vector<char*> arguments(words.size() + 1, nullptr);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; ++i)
    posix_spawn_file_actions_adddup2(&actions, files[i].number(), STDERR_FILENO + i);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : callers_signals) sigaddset(&blocked, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t id = 0;
  const int failure = posix_spawnp(&id, arguments.front(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0)
    throw resource_error("cannot start \"{}\" to read the files: {}", words.front(), std::strerror(failure));
  return id;
}

class Worker {
 public:
  Worker(const std::vector<std::string>& words, const Descriptor& job)
      : id_(spawn(words, {private_copy(last_words_), private_copy(job), private_copy(sockets_[1])})) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (has_ended_) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  /// Waits a moment for more of the next message. Throws if the worker has ended without one.
  std::optional<Message> receive() {
    if (!is_readable(sockets_[0].number(), 20)) {
      // The socket would not tell: processes that the caller forks hold it open too.
      if (has_ended_) throw cause_of_death();
      has_ended_ = waitpid(id_, &exit_status_, WNOHANG) != 0;
      return {};
    }
    filled_ += std::max<Index>(0, read(sockets_[0].number(), &bytes_[filled_], bytes_.size() - filled_));
    if (filled_ < std::ssize(bytes_)) return {};
    filled_ = 0;
    has_length_ = !has_length_;
    if (!has_length_) return from_bytes<Message>(std::exchange(bytes_, Bytes(sizeof(Index))));
    bytes_ = Bytes(from_bytes<Index>(bytes_));
    return {};
  }

  void cancel() const { shutdown(sockets_[0].number(), SHUT_WR); }

 private:
  [[nodiscard]] Error cause_of_death() const {
    std::string text(last_words_.size(), ' ');
    last_words_.read_at(0, std::as_writable_bytes(std::span(text)));
    constexpr std::string_view guard_prefix = "mmdkit: ";
    if (const std::size_t at = text.find(guard_prefix); at != std::string::npos)
      return input_error("{}", trim(text.substr(at + guard_prefix.size())));
    if (WIFSIGNALED(exit_status_) && WTERMSIG(exit_status_) == SIGKILL)
      return resource_error(
          "the process that did the work was killed, most likely for lack of memory; give a lower --memory");
    return {Status::internal_error,
            fmt::format("internal error: the process that did the work crashed; please report it\n{}", text)};
  }

  /// The caller's end of the socket, and the worker's.
  std::array<Descriptor, 2> sockets_ = socket_pair();
  /// The worker's standard error.
  Descriptor last_words_ = Descriptor::scratch_in_memory();
  /// Receives a length, and then a message of that length.
  Bytes bytes_ = Bytes(sizeof(Index));
  Index filled_ = 0;
  bool has_length_ = false;
  bool has_ended_ = false;
  int exit_status_ = 0;
  pid_t id_;
};

void tell_caller(const Message& message) {
  const Bytes bytes = to_bytes(to_bytes(message));
  for (std::span rest(bytes); !rest.empty();) {
    const Index sent = write(socket_number, rest.data(), rest.size());
    if (sent < 0 && errno != EINTR) _exit(1);
    rest = rest.subspan(std::max<Index>(0, sent));
  }
}

/// Takes the process over from the interpreter, and ties its life to the caller's.
void become_worker() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  for (const int number : callers_signals) std::signal(number, SIG_IGN);
  // An inherited HDF5 file would stay locked after the caller has closed it.
  for (int number = socket_number + 1; number < 1024; ++number) {
    if (struct stat status{}; fstat(number, &status) == 0 && S_ISREG(status.st_mode)) close(number);
  }
  std::thread([caller = getppid()] {
    while (getppid() == caller) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    _exit(1);
  }).detach();
}

}  // namespace

Report run_in_worker(const std::vector<std::string>& words, const Job& job, const Resources& resources,
                     double grace_seconds) {
  Worker worker(words, store_job(job, resources.cancelled));
  std::optional<Stopwatch> since_cancelled;
  while (!since_cancelled || since_cancelled->seconds() < grace_seconds) {
    if (const std::optional<Message> message = worker.receive()) {
      if (message->kind == Message::Kind::report) return unpack_report(message->report);
      if (message->kind == Message::Kind::error) throw Error(message->status, message->text);
      resources.log(message->text);
    }
    if (since_cancelled || !resources.cancelled()) continue;
    worker.cancel();
    since_cancelled.emplace();
  }
  throw Error(Status::interrupted, "cancelled");
}

void serve_job() {
  try {
    become_worker();
    const Job job = load_job(Descriptor(job_number, "the job"));
    const Resources caller{.log = [](std::string_view line) { tell_caller({.text = std::string(line)}); },
                           .cancelled = [] { return is_readable(socket_number, 0); }};
    tell_caller({.kind = Message::Kind::report,
                 .report = pack_report(job.run(caller, crash_guard(/*speaks_first=*/true)))});
  } catch (...) {
    const Error error = as_error(std::current_exception());
    tell_caller({Message::Kind::error, error.what(), error.status()});
  }
  _exit(0);
}

}  // namespace mmdkit::bindings

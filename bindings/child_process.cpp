#include "child_process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "crash_guard.hpp"
#include "packed_report.hpp"

namespace mmdkit::bindings {
namespace {

// The child appends its messages to a file in memory, and sends the file's new length through a socket. The
// parent cancels by closing its direction of that socket.

struct Message {
  enum class Kind { line, error, report };

  Kind kind = Kind::line;
  std::string text;
  Status status = Status::finished;
  Bytes report;

  auto fields() { return std::tie(kind, text, status, report); }
};

bool is_readable(const Descriptor& socket, int wait_milliseconds) {
  pollfd watched{.fd = socket.number(), .events = POLLIN};
  return poll(&watched, 1, wait_milliseconds) > 0;
}

std::array<Descriptor, 2> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw resource_error("cannot reach a child process: {}", std::strerror(errno));
  return {Descriptor(ends[0], "socket"), Descriptor(ends[1], "socket")};
}

class Child {
 public:
  explicit Child(const Work& work) : id_(fork()) {
    if (id_ < 0) throw resource_error("cannot start a process to read the files: {}", std::strerror(errno));
    if (id_ == 0) serve(work);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (has_ended_) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  /// Waits a moment for the next message. Throws if the child has ended without one.
  std::optional<Message> receive() {
    if (!is_readable(sockets_[0], 20)) {
      // The socket would not tell: other threads' children hold it open too.
      if (has_ended_) throw cause_of_death();
      has_ended_ = waitpid(id_, &exit_status_, WNOHANG) != 0;
      return {};
    }
    Index end = 0;
    if (recv(sockets_[0].number(), &end, sizeof end, 0) != sizeof end) return {};
    Bytes bytes(end - length_);
    messages_.read_at(std::exchange(length_, end), bytes);
    return from_bytes<Message>(bytes);
  }

  void cancel() const { shutdown(sockets_[0].number(), SHUT_WR); }

 private:
  [[noreturn]] void serve(const Work& work) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // The language's handlers must not run here, and Ctrl-C is the parent's business.
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    for (const int number : {SIGINT, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
    dup2(last_words_.number(), STDERR_FILENO);
    const Listener parent{[&](std::string_view line) { tell({.text = std::string(line)}); },
                          [&] { return is_readable(sockets_[1], 0); }};
    try {
      tell({.kind = Message::Kind::report,
            .report = pack_report(work(parent, crash_guard(/*speaks_first=*/true)))});
    } catch (...) {
      const Error error = as_error(std::current_exception());
      tell({Message::Kind::error, error.what(), error.status()});
    }
    _exit(0);
  }

  /// A failure must not unwind into the child's copy of the caller.
  void tell(const Message& message) noexcept try {
    const Bytes bytes = to_bytes(message);
    messages_.write_at(length_, bytes);
    length_ += std::ssize(bytes);
    send(sockets_[1].number(), &length_, sizeof length_, 0);
  } catch (...) {
    raise(SIGKILL);
  }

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

  /// The parent's end of the socket, and the child's.
  std::array<Descriptor, 2> sockets_ = socket_pair();
  Descriptor messages_ = Descriptor::scratch_in_memory();
  /// The child's standard error.
  Descriptor last_words_ = Descriptor::scratch_in_memory();
  /// The length of the messages sent, or received.
  Index length_ = 0;
  bool has_ended_ = false;
  int exit_status_ = 0;
  pid_t id_;
};

}  // namespace

Report in_child_process(const Work& work, const Listener& listener, double grace_seconds) {
  Child child(work);
  std::optional<Stopwatch> since_cancelled;
  while (!since_cancelled || since_cancelled->seconds() < grace_seconds) {
    if (const std::optional<Message> message = child.receive()) {
      if (message->kind == Message::Kind::report) return unpack_report(message->report);
      if (message->kind == Message::Kind::error) throw Error(message->status, message->text);
      listener.log(message->text);
    }
    if (since_cancelled || !listener.cancelled()) continue;
    child.cancel();
    since_cancelled.emplace();
  }
  throw Error(Status::interrupted, "cancelled");
}

}  // namespace mmdkit::bindings

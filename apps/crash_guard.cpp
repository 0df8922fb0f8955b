#include "crash_guard.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>

#include "base/error.hpp"
#include "base/unicode.hpp"

namespace mmdkit {
namespace {

/// The signals that are watched. The last comes from the timer.
constexpr std::array<int, 5> fatal_signals{SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGVTALRM};

struct Watch {
  std::atomic<const std::string*> message = nullptr;
  std::atomic<bool> waits = false;
  std::array<struct sigaction, NSIG> previous{};
  timer_t timer{};
  /// The handler has a stack of its own, so that it also runs after endless recursion.
  std::array<char, 1 << 16> stack{};
} watch;

void end_process(int signal) {
  const std::string* message = watch.message;
  if (message == nullptr) {
    sigaction(signal, &watch.previous[signal], nullptr);
    raise(signal);
    return;
  }
  if (watch.waits) sleep(5);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message->data(), message->size());
  _exit(static_cast<int>(Status::bad_input));
}

bool start_watching() {
  const stack_t stack{.ss_sp = watch.stack.data(), .ss_size = watch.stack.size()};
  if (stack_t present{}; sigaltstack(nullptr, &present) == 0 && present.ss_flags == SS_DISABLE) {
    sigaltstack(&stack, nullptr);
  }
  struct sigaction action {};
  action.sa_handler = end_process;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : fatal_signals) sigaction(signal, &action, &watch.previous[signal]);
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = fatal_signals.back();
  return timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &watch.timer) == 0;
}

void set_timer(double seconds) {
  const itimerspec setting{.it_value = {.tv_sec = static_cast<time_t>(seconds)}};
  timer_settime(watch.timer, 0, &setting, nullptr);
}

class CrashGuard {
 public:
  CrashGuard(const std::string& place, double cpu_seconds)
      : message_(
            fmt::format("mmdkit: {} is damaged: the HDF5 library broke down on it; copy or export it again\n",
                        terminal_text(place))),
        outer_message_(watch.message.exchange(&message_)) {
    static const bool has_timer = start_watching();
    is_timed_ = has_timer && cpu_seconds > 0.0;
    if (is_timed_) set_timer(cpu_seconds);
  }

  ~CrashGuard() {
    if (is_timed_) set_timer(0.0);
    watch.message = outer_message_;
  }

 private:
  std::string message_;
  const std::string* outer_message_;
  bool is_timed_ = false;
};

}  // namespace

ReadGuard crash_guard(bool speaks_first) {
  watch.waits = !speaks_first;
  return [](const std::string& place, double cpu_seconds) {
    return std::make_shared<CrashGuard>(place, cpu_seconds);
  };
}

}  // namespace mmdkit

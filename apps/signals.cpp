#include "signals.hpp"

#include <array>
#include <atomic>
#include <csignal>

namespace mmdkit {
namespace {

constexpr std::array<int, 3> stop_signals{SIGUSR1, SIGTERM, SIGINT};

void mask_stop_signals(int how) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : stop_signals) sigaddset(&set, signal);
  pthread_sigmask(how, &set, nullptr);
}

}  // namespace

void hold_stop_signals() { mask_stop_signals(SIG_BLOCK); }

void release_stop_signals() { mask_stop_signals(SIG_UNBLOCK); }

std::function<bool()> catch_stop_signals() {
  static std::atomic<bool> received = false;
  for (const int signal : stop_signals) {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { received = true; };
    action.sa_flags = signal == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  return [] { return received.load(); };
}

void ignore_stop_signals() {
  for (const int signal : stop_signals) std::signal(signal, SIG_IGN);
}

}  // namespace mmdkit

#include "signals.hpp"

#include <atomic>
#include <csignal>

namespace mmdkit {

std::function<bool()> catch_stop_signals() {
  static std::atomic<bool> received = false;
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { received = true; };
    action.sa_flags = signal == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  return [] { return received.load(); };
}

}  // namespace mmdkit

#include "parallel/signals.hpp"

#include <atomic>

namespace mmdkit {
namespace {

constexpr std::array<int, 3> stop_signals{SIGUSR1, SIGTERM, SIGINT};

std::atomic<bool> stop_was_asked = false;

}  // namespace

StopSignals::StopSignals() {
  for (std::size_t i = 0; i < stop_signals.size(); ++i) {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { stop_was_asked = true; };
    action.sa_flags = stop_signals[i] == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART;
    sigaction(stop_signals[i], &action, &previous_[i]);
  }
}

StopSignals::~StopSignals() {
  // A process that is already stopping keeps its exit code through a repeated signal.
  if (received()) return;
  for (std::size_t i = 0; i < stop_signals.size(); ++i) sigaction(stop_signals[i], &previous_[i], nullptr);
}

bool StopSignals::received() const { return stop_was_asked; }

}  // namespace mmdkit

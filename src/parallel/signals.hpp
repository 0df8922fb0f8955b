#pragma once

#include <array>
#include <csignal>

namespace mmdkit {

/// While this lives, SIGUSR1, SIGTERM and SIGINT ask the process to stop instead of ending it. Schedulers
/// repeat their signals, so only a second SIGINT, which a person sends, ends it at once.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// On this rank. Signals reach ranks at different moments, and some ranks not at all.
  [[nodiscard]] bool received() const;

 private:
  std::array<struct sigaction, 3> previous_{};
};

}  // namespace mmdkit

#pragma once

#include <functional>

namespace mmdkit {

/// From now on SIGUSR1, SIGTERM and SIGINT ask the process to stop instead of ending it. Schedulers repeat
/// their signals, so only a second SIGINT, which a person sends, ends it at once.
///
/// Returns whether one has come to this rank. Signals reach ranks at different moments, and some not at all.
std::function<bool()> catch_stop_signals();

}  // namespace mmdkit

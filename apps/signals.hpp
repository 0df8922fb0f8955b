#pragma once

#include <functional>

namespace mmdkit {

/// SIGUSR1, SIGTERM and SIGINT wait until they are released. Threads that start meanwhile never get them.
void hold_stop_signals();
void release_stop_signals();

/// Keeps those three signals from changing the status of a process that has only to exit.
void ignore_stop_signals();

/// From now on SIGUSR1, SIGTERM and SIGINT ask the process to stop instead of ending it. Schedulers repeat
/// their signals, so only a second SIGINT, which a person sends, ends it at once.
///
/// The result tells whether one has come to this rank. Signals reach ranks at different moments, and some not
/// at all.
std::function<bool()> catch_stop_signals();

}  // namespace mmdkit

#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string_view>

namespace mmdkit {

/// How far one stage of a run has come.
struct ProgressUpdate {
  /// What is counted, in the plural: "tiles", "comparisons".
  std::string_view unit;
  std::int64_t done = 0;
  std::int64_t total = 0;
  double seconds_left = 0.0;
};

/// What a call may use, and how its caller follows it. None of it changes the answer. The callbacks run on
/// the thread that made the call.
struct Resources {
  using LineSink = std::function<void(std::string_view)>;

  /// `MPI_Comm_c2f(comm)` divides the work among the ranks of comm. Each must then make the same call, with
  /// the same samples or its part of `spread` ones, from the thread that started MPI. It gets the same result
  /// or the same error. When empty, MPI is not used.
  std::optional<int> communicator;
  /// The threads of each rank. When empty, as many as the CPUs that it may use.
  std::optional<int> threads;
  /// The memory of each rank. When empty, its part of what is available.
  std::optional<std::int64_t> memory_bytes;
  /// Without a `log`, whether to print its lines to standard error.
  bool verbose = false;
  /// On rank 0, `log` takes each warning and note, and now and then a line of progress.
  LineSink log;
  /// On rank 0, this takes the progress in place of `log`, after each round of work.
  std::function<void(const ProgressUpdate&)> progress;
  /// This is called between stages, and up to four times a second within one. True on any rank stops all.
  std::function<bool()> cancelled;

  [[nodiscard]] LineSink line_sink() const {
    if (log || !verbose) return log;
    return [](std::string_view line) {
      std::fprintf(stderr, "%.*s\n", static_cast<int>(line.size()), line.data());
    };
  }
};

}  // namespace mmdkit

#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Collects a run's warnings, and prints them and its progress to standard error. Only the root
/// rank's log is printed and reported, and only the main thread may use it.
class Log {
 public:
  explicit Log(bool prints = false) : prints_(prints) {}

  /// A doubt about the answer. It goes into the result, so it must not depend on the layout or the clock.
  void warn(std::string warning);
  /// A remark on the run itself, which is printed but is no part of the result.
  void note(std::string_view line) const;
  /// A line with a time stamp, unless one was printed in the last few seconds.
  void progress(std::string_view line);
  /// For one of many like tasks: it shows progress on the same clock, and drops warnings.
  [[nodiscard]] Log for_part() const;

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] double seconds() const { return clock_.seconds(); }

 private:
  bool prints_;
  bool takes_warnings_ = true;
  Stopwatch clock_;
  double next_progress_seconds_ = 2.0;
  std::vector<std::string> warnings_;
};

/// Progress through counted work: "[00:12:40] 310/1,200 comparisons, about 36 min left".
class Progress {
 public:
  Progress(Log& log, std::string_view unit, Index total, Index done_before = 0)
      : log_(log), unit_(unit), total_(total), done_before_(done_before) {}
  void update(Index done);

 private:
  Log& log_;
  std::string unit_;
  Index total_;
  Index done_before_;
  Stopwatch clock_;
};

}  // namespace mmdkit

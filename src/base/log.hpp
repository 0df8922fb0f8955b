#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.hpp"
#include "mmdkit/resources.hpp"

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

/// How the present stage of a run is going. All zero between stages.
struct Pace {
  double seconds_done = 0.0;
  /// The time left includes the like stages that are known to follow.
  double seconds_left = 0.0;
  /// The stage only prepares for a longer one.
  bool prepares = false;
};

/// A rank's work so far and ahead, for the result's `run` key and for --dry-run.
struct Workload {
  Index tiles_done = 0;
  Pace pace;
  /// The most memory that any stage has asked for.
  Index wanted_bytes = 0;
};

/// Collects a run's warnings, and passes them and its progress to the caller. Only the root rank's log is
/// heard and reported, and only the main thread may use it.
class Log {
 public:
  Log() = default;
  /// Either sink may be empty. Without a sink of its own, progress goes to `lines`.
  explicit Log(Resources::LineSink lines, std::function<void(const ProgressUpdate&)> progress = {})
      : lines_(std::move(lines)), progress_(std::move(progress)) {}

  /// A doubt about the answer. It goes into the result, so it must not depend on the layout or the clock.
  void warn(std::string warning);
  /// A remark on the run itself, which is no part of the result.
  void note(std::string_view line) const;
  /// A line with a time stamp, unless there was one in the last few seconds.
  void progress(std::string_view line);
  /// The log of the first of `parts_left` like tasks. It shows progress on the same clock, and drops
  /// warnings.
  [[nodiscard]] Log for_part(Index parts_left = 1) const;

  void count_tiles(Index tiles) { workload_->tiles_done += tiles; }

  void expect_bytes(Index bytes) { workload_->wanted_bytes = std::max(workload_->wanted_bytes, bytes); }
  [[nodiscard]] const Workload& workload() const { return *workload_; }

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] double seconds() const { return clock_.seconds(); }

 private:
  friend class Progress;

  Resources::LineSink lines_;
  std::function<void(const ProgressUpdate&)> progress_;
  bool takes_warnings_ = true;
  Stopwatch clock_;
  double next_progress_seconds_ = 2.0;
  std::vector<std::string> warnings_;
  std::shared_ptr<Workload> workload_ = std::make_shared<Workload>();
  Index later_parts_ = 0;
  Stopwatch part_clock_;
};

/// Progress through counted work: "[00:12:40] 310/1,200 comparisons, about 36 min left".
class Progress {
 public:
  Progress(Log& log, std::string_view unit, Index total, Index done_before = 0, bool prepares = false)
      : log_(log), unit_(unit), total_(total), done_before_(done_before), prepares_(prepares) {}
  ~Progress() { log_.workload_->pace = {}; }
  void update(Index done);

 private:
  Log& log_;
  std::string unit_;
  Index total_;
  Index done_before_;
  bool prepares_;
  Stopwatch clock_;
};

}  // namespace mmdkit

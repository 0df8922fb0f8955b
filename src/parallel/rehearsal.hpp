#pragma once

#include "parallel/context.hpp"

namespace mmdkit {

/// A dry run goes through all stages of the real one. Each long stage works until its pace is known, and
/// leaves out the rest. From the first such cut on, the results mean nothing.
class Rehearsal {
 public:
  explicit Rehearsal(std::shared_ptr<Log> log) : log_(std::move(log)) {}

  /// The time that the work left out would take.
  [[nodiscard]] double skipped_seconds() const { return skipped_seconds_; }
  [[nodiscard]] bool has_skipped() const { return has_skipped_; }

  /// Times one stage. It does nothing in a real run.
  class Stage {
   public:
    explicit Stage(const Context& context);
    /// Collective. Says at the end of a round whether to leave out the rest, whose time it then notes.
    [[nodiscard]] bool skips_rest(Index done, Index total) const;

   private:
    const Context& context_;
    double skipped_before_;
    Stopwatch clock_;
  };

 private:
  std::shared_ptr<Log> log_;
  double skipped_seconds_ = 0.0;
  bool has_skipped_ = false;
};

}  // namespace mmdkit

#pragma once

#include "parallel/context.hpp"

namespace mmdkit {

// Long work goes in rounds. Between two of them the ranks agree on whether to save the journal, and on
// whether the caller has cancelled the run.

/// Saves the journal at intervals, and before a cancelled run stops.
struct Checkpointer {
  double interval_seconds = 0.0;
  /// Called on the root.
  std::function<void(const Stages&)> save;

  Stopwatch since_saved;
  Index checkpoints = 0;
  /// The time spent on collecting states and saving them.
  double seconds = 0.0;
  /// The checkpoint of a cancelled run is written.
  bool has_stopped = false;
};

/// Collective. For the end of each round. Throws Status::interrupted if the run is cancelled.
void end_round(const Context& context);

/// The same for a stage that can go on from `state`, which is only collected if a checkpoint is written.
void end_round(const Context& context, const std::string& key, const Journal::State& state);

/// The same for the end of a stage, whose state goes into the checkpoints of those that follow.
void end_stage(const Context& context, const std::string& key, const Journal::State& state);

/// Long work that a rank does by itself, and that has no state to keep. It belongs inside all_or_none or a
/// task, since it may stop on one rank alone.
class LocalWork {
 public:
  /// As for Progress. With no `total`, it shows none.
  explicit LocalWork(const Context& context, std::string_view unit = "", Index total = 0);

  /// Shows the progress, and throws Status::interrupted if the run is cancelled. It is cheap.
  void update(Index done = 0);

 private:
  const Context& context_;
  std::optional<Progress> progress_;
  Stopwatch since_asked_;
};

/// On the root, for a run that LocalWork has stopped: writes the checkpoint that end_round would have.
void save_stopped_run(const Context& context);

}  // namespace mmdkit

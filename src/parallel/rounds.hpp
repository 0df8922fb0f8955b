#pragma once

#include "parallel/context.hpp"

namespace mmdkit {

// Long work goes in rounds. Between two of them the ranks agree on whether to save the journal, and on
// whether the caller has cancelled the run.

/// Saves the journal at intervals, and before a cancelled run stops.
struct Checkpointer {
  double interval_seconds = 0.0;
  /// Writes the journal to disk. Only the root calls it.
  std::function<void(const Journal&)> save;

  Stopwatch since_saved;
  Index checkpoints = 0;
  /// The time spent on collecting states and saving them.
  double seconds = 0.0;
  /// Whether the checkpoint of a cancelled run is written.
  bool has_stopped = false;
};

/// Collective. Ends a round. Throws Status::interrupted if the run is cancelled.
void end_round(const Context& context);

/// Collective. Ends a round of a stage that can go on from `state`, which is collected only for a checkpoint.
void end_round(const Context& context, const std::string& key, const Journal::State& state);

/// Collective. Ends the last round of a stage, whose state goes into the checkpoints of those that follow.
void end_stage(const Context& context, const std::string& key, const Journal::State& state);

/// Long work that a rank does by itself, and that has no state to keep. It belongs inside all_or_none or a
/// task, since it may stop on one rank alone.
class LocalWork {
 public:
  /// The progress lines count `unit`s up to `total`. Without a total there are none.
  explicit LocalWork(const Context& context, std::string_view unit = "", Index total = 0);

  /// Shows the progress, checks the memory, and throws Status::interrupted if the run is cancelled. It is
  /// cheap.
  void update(Index done = 0);

 private:
  const Context& context_;
  std::optional<Progress> progress_;
  Stopwatch since_asked_;
};

/// Writes the checkpoint that end_round would have, for a run that LocalWork has stopped. The root calls it.
void save_stopped_run(const Context& context);

}  // namespace mmdkit

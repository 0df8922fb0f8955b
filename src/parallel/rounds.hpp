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
};

/// Collective. For the end of each round. Throws Status::interrupted if the run is cancelled.
void end_round(const Context& context);

/// The same for a stage that can go on from `state`, which is only collected if a checkpoint is written.
void end_round(const Context& context, const std::string& key, const Journal::State& state);

/// The same for the end of a stage, whose state goes into the checkpoints of those that follow.
void end_stage(const Context& context, const std::string& key, const Journal::State& state);

}  // namespace mmdkit

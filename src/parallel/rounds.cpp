#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// In order of urgency.
enum class Need { nothing, checkpoint, stop };

Need agree(const Context& context) {
  const Checkpointer* checkpointer = context.checkpointer.get();
  const bool due = checkpointer != nullptr && context.comm.is_root() &&
                   checkpointer->since_saved.seconds() >= checkpointer->interval_seconds;
  const Need own = context.cancelled && context.cancelled() ? Need::stop
                   : due                                    ? Need::checkpoint
                                                            : Need::nothing;
  return static_cast<Need>(context.comm.max(static_cast<Index>(own)));
}

/// Brings the journal up to date by `update`, and then meets the need.
void meet(const Context& context, Need need, const std::function<void()>& update) {
  const Stopwatch clock;
  update();
  if (Checkpointer* checkpointer = context.checkpointer.get()) {
    if (need != Need::nothing) {
      context.comm.on_root([&] { checkpointer->save(context.journal.stages()); });
      checkpointer->since_saved = {};
      ++checkpointer->checkpoints;
    }
    checkpointer->seconds += clock.seconds();
  }
  if (need != Need::stop) return;
  throw Error(Status::interrupted, context.checkpointer
                                       ? "stopped on request, after a checkpoint; run again with --resume"
                                       : "cancelled");
}

}  // namespace

void end_round(const Context& context) {
  meet(context, agree(context), [] {});
}

void end_round(const Context& context, const std::string& key, const Journal::State& state) {
  const Need need = agree(context);
  if (need != Need::nothing) meet(context, need, [&] { context.journal.keep(context.comm, key, state); });
}

void end_stage(const Context& context, const std::string& key, const Journal::State& state) {
  meet(context, agree(context), [&] { context.journal.keep(context.comm, key, state); });
}

}  // namespace mmdkit

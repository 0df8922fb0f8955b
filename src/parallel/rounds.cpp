#include "parallel/rounds.hpp"

#include "base/memory_budget.hpp"

namespace mmdkit {
namespace {

/// What must happen after a round, in order of urgency.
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

Error interruption(const Context& context) {
  return {Status::interrupted, context.checkpointer
                                   ? "stopped on request, after a checkpoint; run again with --resume"
                                   : "cancelled"};
}

/// Brings the journal up to date by `update`, and then saves it or stops, as `need` says.
void meet(const Context& context, Need need, const std::function<void()>& update) {
  const Stopwatch clock;
  update();
  if (Checkpointer* checkpointer = context.checkpointer.get()) {
    if (need != Need::nothing) {
      checkpointer->has_stopped = need == Need::stop;
      context.comm.on_root([&] { checkpointer->save(context.journal); });
      checkpointer->since_saved = {};
      ++checkpointer->checkpoints;
    }
    checkpointer->seconds += clock.seconds();
  }
  if (need == Need::stop) throw interruption(context);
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

LocalWork::LocalWork(const Context& context, std::string_view unit, Index total) : context_(context) {
  if (total > 0) progress_.emplace(*context.log, unit, total, 0, /*prepares=*/true);
}

void LocalWork::update(Index done) {
  if (since_asked_.seconds() < 0.25) return;
  since_asked_ = {};
  check_memory();
  if (progress_) progress_->update(done);
  if (context_.cancelled && context_.cancelled()) throw interruption(context_);
}

void save_stopped_run(const Context& context) {
  if (context.checkpointer && !context.checkpointer->has_stopped) context.checkpointer->save(context.journal);
}

}  // namespace mmdkit

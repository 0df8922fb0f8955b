#include "parallel/tasks.hpp"

#include <atomic>

#include "parallel/rehearsal.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

struct Outcome {
  Index task = 0;
  Bytes result;

  auto fields() { return std::tie(task, result); }
};

/// A round's results are in memory several times over, as messages. So a rank takes at most so many tasks.
constexpr std::size_t most_in_round = 1024;
/// A dry run reports its own memory as the real run's, so it keeps few results to stand in for others,
/// and copies no more than those in a round.
constexpr Index most_model_bytes = Index{1} << 19;

/// The unfinished tasks are dealt out afresh in every round, so a slow rank does not hold up the end.
std::vector<Outcome> deal(const Communicator& comm, const std::vector<bool>& done, Range ready) {
  std::vector<Outcome> own;
  Index dealt = 0;
  for (Index task = ready.begin; task < ready.end && own.size() < most_in_round; ++task) {
    if (!done[task] && dealt++ % comm.size() == comm.rank()) own.push_back({task, {}});
  }
  return own;
}

/// Passes the caller's cancel check, which only the main thread may ask, on to the tasks of all threads.
class SharedCancel {
 public:
  explicit SharedCancel(const Context& context) : cancelled_(context.cancelled) {}

  [[nodiscard]] bool was_heard() const { return heard_; }
  bool ask(int thread) {
    if (thread == 0 && cancelled_ && !heard_ && since_asked_.seconds() >= 0.25) {
      since_asked_ = {};
      heard_ = cancelled_();
    }
    return heard_;
  }

 private:
  const std::function<bool()>& cancelled_;
  std::atomic<bool> heard_ = false;
  Stopwatch since_asked_;
};

/// Tasks that are cancelled midway are left out.
std::vector<Outcome> run_side_by_side(const Context& context, const Tasks& tasks, std::vector<Outcome> own,
                                      const ByteTask& task, SharedCancel& cancel) {
  constexpr Index abandoned = -1;
  const Index fitting = std::max<Index>(1, context.memory_bytes / std::max<Index>(1, tasks.thread_bytes));
  const auto threads = static_cast<int>(std::min<Index>(context.threads, fitting));
  const Index memory_bytes = context.memory_bytes / context.comm.max(threads);
  const auto run = [&](Index i, int thread) {
    const Context alone{.memory_bytes = memory_bytes,
                        .cancelled = [&cancel, thread] { return cancel.ask(thread); },
                        .round_seconds = std::max(context.round_seconds, 0.25),
                        .held_bytes = context.held_bytes + context.memory_bytes - memory_bytes,
                        .headroom_bytes = context.headroom_bytes};
    try {
      own[i].result = task(own[i].task, alone);
    } catch (const Error& error) {
      if (error.status() != Status::interrupted || !cancel.was_heard()) throw;
      own[i].task = abandoned;
    }
  };
  context.comm.all_or_none([&] {
    own.resize(
        parallel_for_a_while(threads, std::ssize(own), context.round_seconds, run, [&] { cancel.ask(0); }));
  });
  std::erase_if(own, [](const Outcome& outcome) { return outcome.task == abandoned; });
  return context.comm.concatenate(std::move(own));
}

/// For a dry run: a round of the unfinished among some tasks, with the results of the finished ones in turn.
std::vector<Outcome> stand_ins(const std::vector<Bytes>& models, const std::vector<bool>& done, Range tasks) {
  std::vector<Outcome> others = deal(Communicator(), done, tasks);
  for (Outcome& other : others) other.result = models[other.task % models.size()];
  return others;
}

Outcome run_together(Context context, const Tasks& tasks, Index index, const ByteTask& task) {
  context.journal = context.journal.within(tasks.key + '/' + std::to_string(index) + '/');
  if (!tasks.are_alike) context.rehearsal = nullptr;
  context.log = std::make_shared<Log>(context.log->for_part(context.rehearsal ? 1 : tasks.count - index));
  Outcome outcome{index, task(index, context)};
  context.journal.forget_all();
  return outcome;
}

/// A stage's state is the outcomes of one round after another. Those that lack a member are passed over, and
/// reported at the end.
void replay(const Context& context, const std::string& key,
            const std::function<void(const Outcome&)>& finish) {
  std::exception_ptr missing;
  context.journal.replay(context.comm, key, [&](ByteReader& reader) {
    std::vector<Outcome> round;
    reader(round);
    for (const Outcome& outcome : round) {
      try {
        finish(outcome);
      } catch (const MissingMember&) {
        missing = std::current_exception();
      }
    }
  });
  if (missing) std::rethrow_exception(missing);
}

}  // namespace

void distribute_byte_tasks(const Context& context, const Tasks& tasks, const ByteTask& task,
                           const std::function<void(Index, const Bytes&)>& take) {
  std::vector<bool> done(tasks.count);
  Index finished = 0;
  std::vector<Bytes> models;
  Index model_bytes = 0;
  const auto finish = [&](const Outcome& outcome) {
    if (outcome.task < 0 || outcome.task >= tasks.count) throw std::length_error("there is no such task");
    take(outcome.task, outcome.result);
    finished += done[outcome.task] ? 0 : 1;
    done[outcome.task] = true;
  };

  context.decode(tasks.key, [&] { replay(context, tasks.key, finish); });

  SharedCancel cancel(context);
  Context between_rounds = context;
  between_rounds.cancelled = [&] { return cancel.was_heard() || (context.cancelled && context.cancelled()); };
  const auto keep = [&](const std::vector<Outcome>& round) {
    context.journal.append(context.comm, tasks.key, [&] { return to_bytes(round); });
    context.comm.all_or_none([&] { std::ranges::for_each(round, finish); });
    for (const Outcome& outcome : round) {
      if (!context.rehearsal || outcome.task + 1 == tasks.count || models.size() >= most_in_round ||
          model_bytes >= most_model_bytes)
        continue;
      model_bytes += std::ssize(models.emplace_back(outcome.result));
    }
  };

  const Rehearsal::Stage stage(context);
  Progress progress(*context.log, tasks.noun.empty() ? tasks.key : tasks.noun, tasks.count, finished);
  for (Index next = 0, ready = 0; finished < tasks.count;) {
    while (done[next]) ++next;
    if (next >= ready) ready = tasks.make_ready ? tasks.make_ready(next) : tasks.count;
    keep(tasks.in_turn
             ? std::vector{run_together(context, tasks, next, task)}
             : run_side_by_side(context, tasks, deal(context.comm, done, {next, ready}), task, cancel));
    if (tasks.are_alike && !models.empty() && stage.skips_rest(finished, tasks.count)) {
      for (const Index step = std::ssize(models); finished < tasks.count; next += step)
        keep(stand_ins(models, done, {next, std::min(next + step, tasks.count)}));
      break;
    }
    progress.update(finished);
    end_round(between_rounds);
  }
}

}  // namespace mmdkit

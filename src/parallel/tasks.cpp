#include "parallel/tasks.hpp"

#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

struct Outcome {
  Index task = 0;
  Bytes result;

  auto fields() { return std::tie(task, result); }
};

/// The unfinished tasks are dealt out afresh in every round, so a slow rank does not hold up the end.
std::vector<Outcome> deal(const Communicator& comm, const std::vector<bool>& done, Range ready) {
  std::vector<Outcome> own;
  Index dealt = 0;
  for (Index task = ready.begin; task < ready.end; ++task) {
    if (!done[task] && dealt++ % comm.size() == comm.rank()) own.push_back({task, {}});
  }
  return own;
}

using ByteTask = std::function<Bytes(Index, const Context&)>;

std::vector<Outcome> run_side_by_side(const Context& context, std::vector<Outcome> own,
                                      const ByteTask& task) {
  const Index memory_bytes = context.memory_bytes / context.comm.max(context.threads);
  const auto run = [&](Index i, int /*thread*/) {
    own[i].result = task(own[i].task, Context{.memory_bytes = memory_bytes});
  };
  context.comm.all_or_none([&] {
    own.resize(parallel_for_a_while(context.threads, std::ssize(own), context.round_seconds, run));
  });
  return context.comm.concatenate(std::move(own));
}

Outcome run_together(Context context, const Tasks& tasks, Index index, const ByteTask& task) {
  context.journal = context.journal.within(tasks.name + '/' + std::to_string(index) + '/');
  context.log = std::make_shared<Log>(context.log->for_part(tasks.count - index));
  Outcome outcome{index, task(index, context)};
  context.journal.forget_all();
  return outcome;
}

}  // namespace

std::vector<Bytes> share_byte_tasks(const Context& context, const Tasks& tasks,
                                    const std::function<Bytes(Index, const Context&)>& task) {
  std::vector<Bytes> results(tasks.count);
  std::vector<bool> done(tasks.count);
  Index finished = 0;
  const auto take = [&](std::vector<Outcome>& round) {
    for (Outcome& outcome : round) {
      results.at(outcome.task) = std::move(outcome.result);
      done[outcome.task] = true;
    }
    finished += std::ssize(round);
  };
  // The stage's state is the outcomes of one round after another.
  if (const auto state = context.journal.recall(context.comm, tasks.name)) {
    for (ByteReader reader(*state); !reader.rest().empty();) {
      std::vector<Outcome> round;
      reader(round);
      take(round);
    }
  }

  Progress progress(*context.log, tasks.name, tasks.count, finished);
  for (Index next = 0, ready = 0; finished < tasks.count;) {
    while (done[next]) ++next;
    if (next >= ready) ready = tasks.make_ready ? tasks.make_ready(next) : tasks.count;
    std::vector<Outcome> round =
        tasks.in_turn ? std::vector{run_together(context, tasks, next, task)}
                      : run_side_by_side(context, deal(context.comm, done, {next, ready}), task);
    context.journal.append(context.comm, tasks.name, [&] { return to_bytes(round); });
    take(round);
    progress.update(finished);
    end_round(context);
  }
  return results;
}

}  // namespace mmdkit

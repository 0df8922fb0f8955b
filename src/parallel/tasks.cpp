#include "parallel/tasks.hpp"

#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

struct Outcome {
  Index task = 0;
  Bytes result;

  template <typename Archive>
  void fields(Archive& archive) {
    archive(task, result);
  }
};

/// The unfinished tasks are dealt out afresh in every round, so a slow rank does not hold up the end.
std::vector<Outcome> deal(const Communicator& comm, Index count, const std::vector<Outcome>& finished) {
  std::vector<bool> done(count);
  for (const Outcome& outcome : finished) done[outcome.task] = true;
  std::vector<Outcome> own;
  Index dealt = 0;
  for (Index task = 0; task < count; ++task) {
    if (!done[task] && dealt++ % comm.size() == comm.rank()) own.push_back({task, {}});
  }
  return own;
}

}  // namespace

std::vector<Bytes> share_byte_tasks(const Context& context, const Tasks& tasks,
                                    const std::function<Bytes(Index, const Context&)>& task) {
  const Communicator& comm = context.comm;
  Journal& journal = *context.journal;
  std::vector<Outcome> finished;
  if (const auto state = journal.recall(comm, tasks.name))
    finished = from_bytes<std::vector<Outcome>>(*state);
  const Journal::State state = [&] { return to_bytes(finished); };

  Progress progress(*context.log, tasks.name, tasks.count, std::ssize(finished));
  while (std::ssize(finished) < tasks.count) {
    std::vector<Outcome> own = deal(comm, tasks.count, finished);
    comm.all_or_none([&] {
      own.resize(
          parallel_for_a_while(context.threads, std::ssize(own), journal.round_seconds(), [&](Index i, int) {
            own[i].result =
                task(own[i].task, Context{.memory_bytes = context.memory_bytes / context.threads});
          }));
    });
    for (Outcome& outcome : comm.concatenate(std::move(own))) finished.push_back(std::move(outcome));
    progress.update(std::ssize(finished));
    if (std::ssize(finished) < tasks.count) journal.offer(comm, tasks.name, state);
  }
  journal.keep(comm, tasks.name, state);

  std::vector<Bytes> results(tasks.count);
  for (Outcome& outcome : finished) results[outcome.task] = std::move(outcome.result);
  return results;
}

}  // namespace mmdkit

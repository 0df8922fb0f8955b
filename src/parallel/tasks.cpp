#include "parallel/tasks.hpp"

#include <set>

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

/// Files the stages of one task under keys of their own, and forgets them when the task is done.
class TaskJournal final : public Journal {
 public:
  TaskJournal(Journal& parent, std::string prefix) : parent_(parent), prefix_(std::move(prefix)) {}

  std::optional<Bytes> recall(const Communicator& comm, const std::string& key) override {
    return parent_.recall(comm, own(key));
  }
  void offer(const Communicator& comm, const std::string& key, const State& state) override {
    parent_.offer(comm, own(key), state);
  }
  void keep(const Communicator& comm, const std::string& key, const State& state) override {
    parent_.keep(comm, own(key), state);
  }
  void forget(const std::string& key) override { parent_.forget(own(key)); }
  [[nodiscard]] double round_seconds() const override { return parent_.round_seconds(); }
  [[nodiscard]] bool holds_states() const override { return parent_.holds_states(); }

  void forget_all() {
    for (const std::string& key : used_) parent_.forget(key);
  }

 private:
  const std::string& own(const std::string& key) { return *used_.insert(prefix_ + key).first; }

  Journal& parent_;
  std::string prefix_;
  std::set<std::string> used_;
};

using ByteTask = std::function<Bytes(Index, const Context&)>;

std::vector<Outcome> run_side_by_side(const Context& context, std::vector<Outcome> own,
                                      const ByteTask& task) {
  const Index memory_bytes = context.memory_bytes / context.comm.max(context.threads);
  const auto run = [&](Index i, int /*thread*/) {
    own[i].result = task(own[i].task, Context{.memory_bytes = memory_bytes});
  };
  context.comm.all_or_none([&] {
    own.resize(parallel_for_a_while(context.threads, std::ssize(own), context.journal->round_seconds(), run));
  });
  return context.comm.concatenate(std::move(own));
}

Outcome run_together(Context context, const Tasks& tasks, Index index, const ByteTask& task) {
  const auto journal =
      std::make_shared<TaskJournal>(*context.journal, tasks.name + '/' + std::to_string(index) + '/');
  context.journal = journal;
  context.log = std::make_shared<Log>(context.log->for_part(tasks.count - index));
  Outcome outcome{index, task(index, context)};
  journal->forget_all();
  return outcome;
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
    if (tasks.in_turn) {
      finished.push_back(run_together(context, tasks, deal({}, tasks.count, finished).front().task, task));
      journal.keep(comm, tasks.name, state);
    } else {
      for (Outcome& outcome : run_side_by_side(context, deal(comm, tasks.count, finished), task)) {
        finished.push_back(std::move(outcome));
      }
    }
    progress.update(std::ssize(finished));
    if (std::ssize(finished) < tasks.count) journal.offer(comm, tasks.name, state);
  }
  journal.keep(comm, tasks.name, state);

  std::vector<Bytes> results(tasks.count);
  for (Outcome& outcome : finished) results[outcome.task] = std::move(outcome.result);
  return results;
}

}  // namespace mmdkit

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "parallel/context.hpp"

namespace mmdkit {

/// Many independent problems.
struct Tasks {
  /// The key of this stage in the journal.
  std::string key;
  Index count = 0;
  /// For problems too large for one thread: all ranks work on each in turn, with a collective context.
  /// The results must be the same, since a run may be resumed in the other form.
  bool in_turn = false;
  /// Collective, and optional: for tasks whose inputs do not all fit at once. It reads those of a run of
  /// tasks from `first` on, and returns the end of that run. The next call comes when they are all done.
  std::function<Index(Index first)> make_ready;
  /// What one task needs, if known. Only as many threads work as have that, and at least one.
  Index thread_bytes = 0;
  /// What follows can work with the result of any task but the last in place of another's. A dry run then
  /// does only a few, and goes on to time the later stages.
  bool are_alike = false;
  /// A plural noun for the progress lines, if the key will not do as one.
  std::string noun;
};

/// A task's result as bytes.
using ByteTask = std::function<Bytes(Index, const Context&)>;

/// distribute_tasks without the type. `take(index, bytes)` gets each result as it arrives, on all ranks.
void distribute_byte_tasks(const Context& context, const Tasks& tasks, const ByteTask& task,
                           const std::function<void(Index, const Bytes&)>& take);

/// Deals tasks out over ranks and threads in rounds, with progress and checkpoints. Returns every task's
/// result, in order, on all ranks. A result holds just the members that its `fields` name.
///
/// `task(index, alone)` runs on a worker thread, so it must not read a file or use the caller's
/// communicator or log. `alone` has one rank, one thread, a part of the memory and a silent log. A long
/// task should let it cancel, through rounds or LocalWork; it then starts afresh in a resumed run.
template <typename Result, typename Task>
std::vector<Result> distribute_tasks(const Context& context, const Tasks& tasks, const Task& task) {
  std::vector<Result> results(tasks.count);
  distribute_byte_tasks(
      context, tasks, [&](Index index, const Context& alone) { return to_bytes<Result>(task(index, alone)); },
      [&](Index index, const Bytes& bytes) { results[index] = from_bytes<Result>(bytes); });
  return results;
}

}  // namespace mmdkit

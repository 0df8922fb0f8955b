#pragma once

#include <functional>
#include <string>
#include <vector>

#include "parallel/context.hpp"

namespace mmdkit {

/// Many independent problems.
struct Tasks {
  /// A plural noun for the progress lines, which is also the key of this stage in the journal.
  std::string name;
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
};

/// Shares tasks out over ranks and threads in rounds, with progress and checkpoints. Returns every task's
/// result, in order, on all ranks.
///
/// `task(index, alone)` runs on a worker thread, so it must not read a file or use the caller's
/// communicator or log. `alone` has one rank, one thread, a share of the memory and a silent log. A long
/// task should let it cancel, through rounds or LocalWork; it then starts afresh in a resumed run.
std::vector<Bytes> share_byte_tasks(const Context& context, const Tasks& tasks,
                                    const std::function<Bytes(Index, const Context&)>& task);

/// The same for any result that ByteWriter can write.
template <typename Result, typename Task>
std::vector<Result> share_tasks(const Context& context, const Tasks& tasks, const Task& task) {
  std::vector<Result> results;
  results.reserve(tasks.count);
  const auto encoded = [&](Index index, const Context& alone) {
    return to_bytes<Result>(task(index, alone));
  };
  for (Bytes& bytes : share_byte_tasks(context, tasks, encoded)) {
    results.push_back(from_bytes<Result>(bytes));
    Bytes().swap(bytes);
  }
  return results;
}

}  // namespace mmdkit

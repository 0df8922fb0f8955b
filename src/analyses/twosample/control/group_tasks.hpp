#pragma once

#include "data/sources/scan.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit::twosample {

/// Tasks that each need a few rows of a source, which may be far larger than the memory.
struct GroupTasks {
  /// The key of the stage in the journal.
  std::string key;
  const RowSource& source;
  std::vector<RowList> rows;
  /// The least that one task needs beside its rows. Fewer threads work if not all have that.
  Index thread_bytes = 0;
};

/// Collective. The context with no more threads than have `thread_bytes` each. Refuses if not one has.
inline Context with_threads_that_fit(Context context, Index thread_bytes) {
  context.require(thread_bytes, "use fewer rows or features");
  context.threads = static_cast<int>(std::min<Index>(context.threads, context.memory_bytes / thread_bytes));
  return context;
}

/// Collective. As distribute_tasks, for task(number, values of its rows, alone).
template <typename Result, typename Task>
std::vector<Result> distribute_groups(const Context& context, const GroupTasks& tasks, const Task& task) {
  const Index count = std::ssize(tasks.rows);
  const Index row_bytes = (tasks.source.columns() + 3) * Index{sizeof(double)};
  Index most_rows = 0;
  Index all_rows = 0;
  for (const RowList rows : tasks.rows) {
    most_rows = std::max(most_rows, std::ssize(rows));
    all_rows += std::ssize(rows);
  }
  const Index spare_bytes = context.memory_bytes - tasks.thread_bytes;
  const Index room = std::clamp(spare_bytes / 2 / row_bytes, most_rows, all_rows);

  Matrix values;
  std::vector<Range> places(count);
  const auto read_from = [&](Index next) {
    std::vector<Index> rows;
    for (; next < count && std::ssize(rows) + std::ssize(tasks.rows[next]) <= room; ++next) {
      places[next] = {std::ssize(rows), std::ssize(rows) + std::ssize(tasks.rows[next])};
      rows.insert(rows.end(), tasks.rows[next].begin(), tasks.rows[next].end());
    }
    values = {};
    values = copy_rows(context, tasks.source, rows);
    return next;
  };
  return distribute_tasks<Result>(
      with_threads_that_fit(context.holding(room * row_bytes), tasks.thread_bytes),
      {.key = tasks.key, .count = count, .make_ready = read_from, .are_alike = true},
      [&](Index number, const Context& alone) {
        return task(number, MatrixView(values.view().row_block(places[number])), alone);
      });
}

}  // namespace mmdkit::twosample

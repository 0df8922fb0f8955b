#pragma once

#include <memory>
#include <string_view>

#include "base/log.hpp"
#include "parallel/communicator.hpp"
#include "parallel/journal.hpp"

namespace mmdkit {

struct Checkpointer;
class Rehearsal;

/// A hook that is called before a foreign library reads `place`, a file that may be damaged enough to crash
/// it or, past `cpu_seconds` if that is not 0, to make it loop. The result is held until the reading is over.
/// Only the owner of the process can do anything about either.
using ReadGuard = std::function<std::shared_ptr<void>(const std::string& place, double cpu_seconds)>;

/// What a computation runs on. Nothing here may change its answer. A function that takes a Context is
/// collective, and returns the same result on every rank unless it says otherwise.
struct Context {
  Communicator comm;
  /// This rank's threads, whose number may differ between ranks.
  int threads = 1;
  /// What the callee may still allocate, the same on all ranks. Caches shrink to fit it.
  Index memory_bytes = Index{1} << 31;
  std::shared_ptr<Log> log = std::make_shared<Log>();
  Journal journal;
  /// These three may be empty. See parallel/rounds.hpp for the first two.
  std::shared_ptr<Checkpointer> checkpointer;
  std::function<bool()> cancelled;
  ReadGuard read_guard;
  /// How long the ranks work between two agreements on errors, cancelling and checkpoints.
  double round_seconds = 2.0;
  /// What the callers hold already.
  Index held_bytes = 0;
  /// The rest of the cap, which caches leave free for all that is too small to count.
  Index headroom_bytes = 0;
  /// The timer of a dry run. It is null in a real run, and where stages must do all of their work.
  std::shared_ptr<Rehearsal> rehearsal;

  /// The context for a callee while the caller holds `bytes`.
  [[nodiscard]] Context holding(Index bytes) const {
    Context rest = *this;
    rest.memory_bytes -= bytes;
    rest.held_bytes += bytes;
    return rest;
  }
  /// The context for one part of the work, whose keys in the journal get a prefix.
  [[nodiscard]] Context within(const std::string& prefix) const {
    Context part = *this;
    part.journal = journal.within(prefix);
    return part;
  }

  /// Collective. The stored state of a stage, unless there is none or it lacks a member.
  template <typename State>
  [[nodiscard]] std::optional<State> recall(const std::string& key) const {
    std::optional<State> state;
    if (const auto stored = journal.recall(comm, key))
      decode(key, [&] { state = from_bytes<State>(*stored); });
    return state;
  }

  /// Calls `read`, which decodes the state stored under `key`. A missing member is noted, since that work is
  /// then done again, and any other misfit is an input error.
  void decode(const std::string& key, const std::function<void()>& read) const;

  /// Refuses, with a --memory that would do, unless `bytes` more fit. `remedy` names other ways out, and
  /// `further_bytes` are not essential now, but should fit into that figure too.
  void require(Index bytes, std::string_view remedy = "use more ranks", Index further_bytes = 0) const;
};

/// The large terms of a run's memory on one rank, which follow from the shape of the inputs.
struct MemoryPlan {
  /// The memory that the inputs report holding. The analysis counts it again for itself.
  Index input_bytes = 0;
  /// The least that the first long stage needs beside the inputs.
  Index work_bytes = 0;
  /// Further memory without which the analysis still runs, but many times slower.
  Index cache_bytes = 0;
  std::string_view remedy = "use more ranks";
};

}  // namespace mmdkit

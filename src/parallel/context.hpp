#pragma once

#include <memory>

#include "base/log.hpp"
#include "parallel/communicator.hpp"
#include "parallel/journal.hpp"

namespace mmdkit {

/// What a computation runs on. Nothing here may change its answer. A function that takes a Context is
/// collective, and returns the same result on every rank unless it says otherwise.
struct Context {
  Communicator comm;
  /// May differ between ranks.
  int threads = 1;
  /// What the callee may still allocate, the same on all ranks. Caches shrink to fit it.
  Index memory_bytes = Index{1} << 31;
  std::shared_ptr<Log> log = std::make_shared<Log>();
  std::shared_ptr<Journal> journal = std::make_shared<Journal>();

  /// The context for a callee while the caller holds `bytes`.
  [[nodiscard]] Context holding(Index bytes) const {
    Context rest = *this;
    rest.memory_bytes -= bytes;
    return rest;
  }
};

}  // namespace mmdkit

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "parallel/communicator.hpp"

namespace mmdkit {

/// The state of each stage of a run, by its key.
using Stages = std::map<std::string, Bytes>;

/// Where long computations leave their state, so that a stopped run can go on. Copies share one store, of
/// which only the root holds anything.
///
/// A resumed run starts again from the top, and each stage recalls its own state by a key. A state must
/// not depend on the layout, and its structs name their members. What a stored state lacks is computed again.
class Journal {
 public:
  /// Encodes a stage's state. It is collective, and only called when needed. The root's bytes are kept.
  using State = std::function<Bytes()>;

  /// The default journal keeps nothing.
  Journal() = default;
  /// Starts from what an earlier run left, if anything.
  explicit Journal(Stages stages) : stages_(std::make_shared<Stages>(std::move(stages))) {}

  /// Whether states take memory: one copy here, and another while a stage recalls its own.
  [[nodiscard]] bool holds_states() const { return stages_ != nullptr; }
  [[nodiscard]] const Stages& stages() const { return *stages_; }

  /// Collective. The stage's state, on every rank. Context::recall also decodes it.
  [[nodiscard]] std::optional<Bytes> recall(const Communicator& comm, const std::string& key) const;
  /// Collective. Replaces the stage's state.
  void keep(const Communicator& comm, const std::string& key, const State& state) const;
  /// Collective. Adds to the end of the stage's state.
  void append(const Communicator& comm, const std::string& key, const State& piece) const;
  /// Drops a stage whose outcome is now part of another stage's state.
  void forget(const std::string& key) const;

  /// A view of the store for one part of the work, whose keys get a prefix.
  [[nodiscard]] Journal within(const std::string& prefix) const;
  /// Drops all stages under this view's prefix.
  void forget_all() const;

 private:
  std::shared_ptr<Stages> stages_;
  std::string prefix_;
};

}  // namespace mmdkit

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "parallel/communicator.hpp"

namespace mmdkit {

/// Where long computations leave their state, so that a stopped run can go on. This base keeps nothing.
///
/// A resumed run starts again from the top, and each stage recalls its own state by a key. A state must
/// not depend on the layout. All methods are collective, and only the root's copy of a state is kept.
class Journal {
 public:
  /// Collective, and only called when the state is wanted.
  using State = std::function<Bytes()>;

  virtual ~Journal() = default;

  /// What the stage last offered or kept, on every rank.
  virtual std::optional<Bytes> recall(const Communicator& /*comm*/, const std::string& /*key*/) { return {}; }
  /// For the end of each round of work. Writes a checkpoint if one is due, and if a signal asked the run to
  /// stop, then throws Status::interrupted.
  virtual void offer(const Communicator& /*comm*/, const std::string& /*key*/, const State& /*state*/) {}
  /// For the end of a stage that later stages follow: its state goes into their checkpoints.
  virtual void keep(const Communicator& /*comm*/, const std::string& /*key*/, const State& /*state*/) {}
  /// Drops a stage whose outcome is now part of another stage's state.
  virtual void forget(const std::string& /*key*/) {}
  /// How long ranks work between two agreements on errors, signals and checkpoints.
  [[nodiscard]] virtual double round_seconds() const { return 2.0; }
  /// Whether states take memory: one copy here, and another while a stage recalls its own.
  [[nodiscard]] virtual bool holds_states() const { return false; }
};

}  // namespace mmdkit

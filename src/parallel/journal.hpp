#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "parallel/communicator.hpp"

namespace mmdkit {

/// Where long computations leave their state, so that a stopped run can go on. Copies share one store, of
/// which only the root holds anything. Large states lie in scratch files.
///
/// A resumed run starts again from the top, and each stage recalls its own state by a key. A state must
/// not depend on the layout, and its structs name their members. What a stored state lacks is computed again.
///
/// A state that is appended to comes back in pieces of about a megabyte, each of one or more whole appends.
class Journal {
 public:
  /// Encodes a stage's state. It is collective, and only called when needed. The root's bytes are kept.
  using State = std::function<Bytes()>;

  /// The default journal keeps nothing.
  Journal() = default;
  /// A journal that keeps its states, with its scratch files in `folder`, or else in $TMPDIR.
  static Journal in_folder(std::string folder = "");

  /// Collective. A piece of the stage's state, on every rank. Context::recall also decodes it.
  [[nodiscard]] std::optional<Bytes> recall(const Communicator& comm, const std::string& key,
                                            Index piece = 0) const;
  /// Collective. Calls `read` on every rank for each append to the stage's state, which it must read whole.
  void replay(const Communicator& comm, const std::string& key,
              const std::function<void(ByteReader&)>& read) const;
  /// Collective. Replaces the stage's state. `state` may append a long one by itself, and return nothing.
  void keep(const Communicator& comm, const std::string& key, const State& state) const;
  /// Collective. Adds to the end of the stage's state.
  void append(const Communicator& comm, const std::string& key, const State& more) const;
  /// Drops a stage whose outcome is now part of another stage's state.
  void forget(const std::string& key) const;

  /// These count and visit the pieces of all stages, on the root.
  [[nodiscard]] Index count_pieces() const;
  void each_piece(const std::function<void(const std::string& key, const Bytes& piece)>& visit) const;

  /// A view of the store for one part of the work, whose keys get a prefix.
  [[nodiscard]] Journal within(const std::string& prefix) const;
  /// Drops all stages under this view's prefix.
  void forget_all() const;

 private:
  struct Store;

  std::shared_ptr<Store> store_;
  std::string prefix_;
};

}  // namespace mmdkit

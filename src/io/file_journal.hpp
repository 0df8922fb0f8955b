#pragma once

#include <functional>

#include "base/log.hpp"
#include "io/checkpoint.hpp"
#include "parallel/journal.hpp"
#include "parallel/signals.hpp"

namespace mmdkit {

/// A journal that the root saves at intervals, and when a signal asks any rank to stop. The root holds the
/// latest state of every stage; the other ranks hold nothing.
class FileJournal final : public Journal {
 public:
  using Save = std::function<void(const Checkpoint&)>;

  /// `stages` is what an earlier run saved. It and `save` are used on the root alone.
  FileJournal(Checkpoint stages, double interval_seconds, Save save)
      : stages_(std::move(stages)), interval_seconds_(interval_seconds), save_(std::move(save)) {}

  std::optional<Bytes> recall(const Communicator& comm, const std::string& key) override;
  void offer(const Communicator& comm, const std::string& key, const State& state) override;
  void keep(const Communicator& comm, const std::string& key, const State& state) override;
  void forget(const std::string& key) override { stages_.erase(key); }
  [[nodiscard]] double round_seconds() const override;
  [[nodiscard]] bool holds_states() const override { return true; }

  [[nodiscard]] Index checkpoints() const { return checkpoints_; }
  /// The time spent on collecting states and saving them.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  /// In order of urgency.
  enum class Need { nothing, checkpoint, stop };

  [[nodiscard]] Need agree(const Communicator& comm) const;
  void record(const Communicator& comm, const std::string& key, const State& state, Need need);

  Checkpoint stages_;
  double interval_seconds_;
  Save save_;
  StopSignals signals_;
  Stopwatch since_checkpoint_;
  Index checkpoints_ = 0;
  double seconds_ = 0.0;
};

}  // namespace mmdkit

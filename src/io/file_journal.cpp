#include "io/file_journal.hpp"

#include "mmdkit/error.hpp"

namespace mmdkit {

std::optional<Bytes> FileJournal::recall(const Communicator& comm, const std::string& key) {
  const auto found = stages_.find(key);
  const Index size = comm.max(found == stages_.end() ? -1 : std::ssize(found->second));
  if (size < 0) return {};
  Bytes state = comm.is_root() ? found->second : Bytes(size);
  comm.broadcast_in_place(state);
  return state;
}

void FileJournal::offer(const Communicator& comm, const std::string& key, const State& state) {
  if (const Need need = agree(comm); need != Need::nothing) record(comm, key, state, need);
}

void FileJournal::keep(const Communicator& comm, const std::string& key, const State& state) {
  record(comm, key, state, agree(comm));
}

double FileJournal::round_seconds() const {
  // After SIGTERM, mpirun leaves its ranks one second.
  return std::clamp(interval_seconds_, 0.01, 0.5);
}

FileJournal::Need FileJournal::agree(const Communicator& comm) const {
  const bool due = comm.is_root() && since_checkpoint_.seconds() >= interval_seconds_;
  const Need own = signals_.received() ? Need::stop : due ? Need::checkpoint : Need::nothing;
  return static_cast<Need>(comm.max(static_cast<Index>(own)));
}

void FileJournal::record(const Communicator& comm, const std::string& key, const State& state, Need need) {
  const Stopwatch clock;
  stages_.erase(key);  // First, so that the old state and the new are not in memory together.
  if (Bytes bytes = state(); comm.is_root()) stages_[key] = std::move(bytes);
  if (need != Need::nothing) {
    comm.on_root([&] { save_(stages_); });
    since_checkpoint_ = {};
    ++checkpoints_;
  }
  seconds_ += clock.seconds();
  if (need == Need::stop) {
    throw Error(Status::interrupted, "stopped by a signal, after a checkpoint; run again with --resume");
  }
}

}  // namespace mmdkit

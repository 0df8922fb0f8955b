#include "parallel/journal.hpp"

namespace mmdkit {

std::optional<Bytes> Journal::recall(const Communicator& comm, const std::string& key) const {
  if (!stages_) return {};
  const auto found = stages_->find(prefix_ + key);
  const Index size = comm.max(found == stages_->end() ? -1 : std::ssize(found->second));
  if (size < 0) return {};
  Bytes state = comm.is_root() ? found->second : Bytes(size);
  comm.broadcast_in_place(state);
  return state;
}

void Journal::keep(const Communicator& comm, const std::string& key, const State& state) const {
  forget(key);  // First, so that the old state and the new are not in memory together.
  append(comm, key, state);
}

void Journal::append(const Communicator& comm, const std::string& key, const State& piece) const {
  if (!stages_) return;
  Bytes bytes = piece();
  if (!comm.is_root()) return;
  Bytes& state = (*stages_)[prefix_ + key];
  if (state.empty()) return state.swap(bytes);
  state.insert(state.end(), bytes.begin(), bytes.end());
}

void Journal::forget(const std::string& key) const {
  if (stages_) stages_->erase(prefix_ + key);
}

Journal Journal::within(const std::string& prefix) const {
  Journal part = *this;
  part.prefix_ += prefix;
  return part;
}

void Journal::forget_all() const {
  if (stages_) std::erase_if(*stages_, [&](const auto& stage) { return stage.first.starts_with(prefix_); });
}

}  // namespace mmdkit

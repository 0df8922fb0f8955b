#include "parallel/journal.hpp"

#include <map>

#include "base/descriptor.hpp"

namespace mmdkit {
namespace {

/// The state of one stage. Its full pieces lie in a scratch file, and the last one in memory.
class StagePieces {
 public:
  [[nodiscard]] Index count() const { return std::max<Index>(1, filed() + (last_.empty() ? 0 : 1)); }

  [[nodiscard]] Bytes at(Index piece) const {
    if (!file_ || piece == filed()) return last_;
    Bytes bytes(starts_[piece + 1] - starts_[piece]);
    file_->read_at(starts_[piece], bytes);
    return bytes;
  }

  void append(Bytes bytes, const std::string& folder) {
    constexpr Index full_bytes = Index{1} << 20;
    if (last_.empty()) last_.swap(bytes);
    last_.insert(last_.end(), bytes.begin(), bytes.end());
    if (std::ssize(last_) < full_bytes) return;
    if (!file_) file_.emplace(Descriptor::scratch_on_disk(folder));
    file_->write_at(starts_.back(), last_);
    starts_.push_back(starts_.back() + std::ssize(last_));
    last_ = Bytes();
  }

 private:
  [[nodiscard]] Index filed() const { return std::ssize(starts_) - 1; }

  std::optional<Descriptor> file_;
  /// Where each piece starts in the file, and then the file's size.
  std::vector<Index> starts_{0};
  Bytes last_;
};

}  // namespace

struct Journal::Store {
  std::string folder;
  std::map<std::string, StagePieces> stages;
};

Journal Journal::in_folder(std::string folder) {
  Journal journal;
  journal.store_ = std::make_shared<Store>();
  journal.store_->folder = std::move(folder);
  return journal;
}

std::optional<Bytes> Journal::recall(const Communicator& comm, const std::string& key, Index piece) const {
  if (!store_) return {};
  std::optional<Bytes> state;
  comm.on_root([&] {
    const auto found = store_->stages.find(prefix_ + key);
    if (found != store_->stages.end() && piece < found->second.count()) state = found->second.at(piece);
  });
  const Index size = comm.max(state ? std::ssize(*state) : -1);
  if (size < 0) return {};
  if (!state) state.emplace(size);
  comm.broadcast_in_place(*state);
  return state;
}

void Journal::replay(const Communicator& comm, const std::string& key,
                     const std::function<void(ByteReader&)>& read) const {
  for (Index piece = 0; const std::optional<Bytes> bytes = recall(comm, key, piece); ++piece) {
    for (ByteReader reader(*bytes); !reader.rest().empty();) read(reader);
  }
}

void Journal::keep(const Communicator& comm, const std::string& key, const State& state) const {
  forget(key);
  append(comm, key, state);
}

void Journal::append(const Communicator& comm, const std::string& key, const State& more) const {
  if (!store_) return;
  Bytes bytes = more();
  comm.on_root([&] { store_->stages[prefix_ + key].append(std::move(bytes), store_->folder); });
}

void Journal::forget(const std::string& key) const {
  if (store_) store_->stages.erase(prefix_ + key);
}

Index Journal::count_pieces() const {
  Index count = 0;
  for (const auto& [key, pieces] : store_->stages) count += pieces.count();
  return count;
}

void Journal::each_piece(const std::function<void(const std::string&, const Bytes&)>& visit) const {
  for (const auto& [key, pieces] : store_->stages) {
    for (Index piece = 0; piece < pieces.count(); ++piece) visit(key, pieces.at(piece));
  }
}

Journal Journal::within(const std::string& prefix) const {
  Journal part = *this;
  part.prefix_ += prefix;
  return part;
}

void Journal::forget_all() const {
  if (store_)
    std::erase_if(store_->stages, [&](const auto& stage) { return stage.first.starts_with(prefix_); });
}

}  // namespace mmdkit

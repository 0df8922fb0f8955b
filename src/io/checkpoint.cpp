// The file is a header, then a key and a piece of that stage's state, for each piece. Every part carries a
// checksum that covers it and all the parts before it. Numbers are little-endian, as on every machine that
// mmdkit is built for.

#include "io/checkpoint.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "io/files/pending_file.hpp"

namespace mmdkit {
namespace {

struct FileHeader {
  std::array<char, 16> magic = checkpoint_magic;
  Index format_version = checkpoint_version;
  Index pieces = 0;

  auto fields() { return std::tie(magic, format_version, pieces); }
};

struct PartHeader {
  Index bytes = 0;
  std::uint64_t checksum = 0;

  auto fields() { return std::tie(bytes, checksum); }
};

Error damaged(const std::string& path, std::string_view how) {
  return input_error("the checkpoint {} is damaged: {}; restore it, or remove it to start afresh", path, how);
}

class PartReader {
 public:
  explicit PartReader(const std::string& path) : file_(Descriptor::open_to_read(path)) {}

  [[nodiscard]] bool at_end() const { return offset_ == file_.size(); }

  FileHeader header() {
    const Bytes bytes = read(std::ssize(to_bytes(FileHeader())));
    checksum_ = checksum(bytes);
    return from_bytes<FileHeader>(bytes);
  }

  Bytes part() {
    const auto found = from_bytes<PartHeader>(read(std::ssize(to_bytes(PartHeader()))));
    Bytes bytes = read(found.bytes);
    checksum_ = checksum(bytes, checksum_);
    if (checksum_ != found.checksum) throw damaged(file_.name(), "its checksum does not match");
    return bytes;
  }

 private:
  Bytes read(Index size) {
    if (size < 0 || size > file_.size() - offset_) throw damaged(file_.name(), "it is cut short");
    Bytes bytes(size);
    file_.read_at(std::exchange(offset_, offset_ + size), bytes);
    return bytes;
  }

  Descriptor file_;
  Index offset_ = 0;
  std::uint64_t checksum_ = 0;
};

}  // namespace

void write_checkpoint(const std::string& path, const Journal& journal) {
  PendingFile file(path, true);
  const Bytes header = to_bytes(FileHeader{.pieces = journal.count_pieces()});
  file.append(header);
  PartHeader part{.checksum = checksum(header)};
  journal.each_piece([&](const std::string& key, const Bytes& piece) {
    for (const std::span<const std::byte> bytes : {std::as_bytes(std::span(key)), std::span(piece)}) {
      part = {std::ssize(bytes), checksum(bytes, part.checksum)};
      file.append(to_bytes(part));
      file.append(bytes);
    }
  });
  file.commit();
}

void read_checkpoint(const std::string& path, const Journal& journal, const Log& log) {
  PartReader reader(path);
  const FileHeader header = reader.header();
  if (header.magic != FileHeader().magic) throw damaged(path, "it does not begin as a checkpoint does");
  if (header.format_version < 1 || header.format_version > checkpoint_version) {
    throw input_error(
        "the checkpoint {} has format version {}, and this mmdkit reads up to version {}; resume with the "
        "mmdkit that wrote it, or remove it to start afresh",
        path, header.format_version, checkpoint_version);
  }
  const auto add = [&](const std::string& key, Bytes& piece) {
    journal.append(Communicator(), key, [&] { return std::move(piece); });
  };
  // Before version 4 each stage was one piece.
  Stages earlier;
  for (Index i = 0; i < header.pieces; ++i) {
    const Bytes letters = reader.part();
    const std::string key(reinterpret_cast<const char*>(letters.data()), letters.size());
    Bytes piece = reader.part();
    header.format_version < checkpoint_version ? earlier[key].swap(piece) : add(key, piece);
  }
  if (!reader.at_end()) throw damaged(path, "it goes on past its end");
  try {
    for (auto& [key, state] : upgrade_stages(std::move(earlier), header.format_version, log)) add(key, state);
  } catch (const std::length_error&) {
    throw damaged(path, "a stage cannot be read");
  }
}

}  // namespace mmdkit

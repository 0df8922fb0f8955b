// The file is a header, then each stage's key and state. Every part carries a checksum that covers it and
// all the parts before it. Numbers are little-endian, as on every machine that mmdkit is built for.

#include "io/checkpoint.hpp"

#include <array>

#include "base/error.hpp"
#include "io/files/pending_file.hpp"

namespace mmdkit {
namespace {

struct FileHeader {
  std::array<char, 16> magic{"mmdkit-resume\r\n"};
  Index format_version = 1;
  Index stages = 0;
};

struct PartHeader {
  Index bytes = 0;
  std::uint64_t checksum = 0;
};

template <typename T>
std::span<std::byte> memory_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

Error damaged(const std::string& path, std::string_view how) {
  return input_error("the checkpoint {} is damaged: {}; restore it, or remove it to start afresh", path, how);
}

class PartReader {
 public:
  explicit PartReader(const std::string& path) : file_(Descriptor::open_to_read(path)) {}

  [[nodiscard]] bool at_end() const { return offset_ == file_.size(); }

  FileHeader header() {
    FileHeader found;
    read(memory_of(found));
    checksum_ = checksum(memory_of(found));
    return found;
  }

  Bytes part() {
    PartHeader found;
    read(memory_of(found));
    require(found.bytes);
    Bytes bytes(found.bytes);
    read(bytes);
    checksum_ = checksum(bytes, checksum_);
    if (checksum_ != found.checksum) throw damaged(file_.name(), "its checksum does not match");
    return bytes;
  }

 private:
  void require(Index bytes) const {
    if (bytes < 0 || bytes > file_.size() - offset_) throw damaged(file_.name(), "it is cut short");
  }

  void read(std::span<std::byte> memory) {
    require(std::ssize(memory));
    file_.read_at(offset_, memory);
    offset_ += std::ssize(memory);
  }

  Descriptor file_;
  Index offset_ = 0;
  std::uint64_t checksum_ = 0;
};

}  // namespace

void write_checkpoint(const std::string& path, const Checkpoint& checkpoint) {
  PendingFile file(path, true);
  FileHeader header{.stages = std::ssize(checkpoint)};
  file.append(memory_of(header));
  PartHeader part{.checksum = checksum(memory_of(header))};
  for (const auto& [key, state] : checkpoint) {
    for (const std::span<const std::byte> bytes : {std::as_bytes(std::span(key)), std::span(state)}) {
      part = {std::ssize(bytes), checksum(bytes, part.checksum)};
      file.append(memory_of(part));
      file.append(bytes);
    }
  }
  file.commit();
}

Checkpoint read_checkpoint(const std::string& path) {
  PartReader reader(path);
  const FileHeader header = reader.header();
  if (header.magic != FileHeader().magic) throw damaged(path, "it does not begin as a checkpoint does");
  if (header.format_version != FileHeader().format_version) {
    throw input_error(
        "the checkpoint {} has format version {}, and this mmdkit reads version {}; resume with the mmdkit "
        "that "
        "wrote it, or remove it to start afresh",
        path, header.format_version, FileHeader().format_version);
  }
  Checkpoint checkpoint;
  for (Index stage = 0; stage < header.stages; ++stage) {
    const Bytes key = reader.part();
    checkpoint[std::string(reinterpret_cast<const char*>(key.data()), key.size())] = reader.part();
  }
  if (!reader.at_end()) throw damaged(path, "it goes on past its end");
  return checkpoint;
}

}  // namespace mmdkit

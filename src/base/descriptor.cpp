#include "base/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/platform.hpp"

namespace mmdkit {

Descriptor::Descriptor(Descriptor&& other) noexcept
    : number_(std::exchange(other.number_, -1)), name_(std::move(other.name_)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor Descriptor::open_to_read(const std::string& path) {
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) {
    throw input_error("cannot open {}: {}; check that every node can read it", path, std::strerror(errno));
  }
  return {number, path};
}

Descriptor Descriptor::scratch_on_disk(std::string folder) {
  const char* variable = std::getenv("TMPDIR");
  if (folder.empty()) folder = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  std::string path = fmt::format("{}/.scratch{}XXXXXX", folder, temporary_mark);
  const int number = mkostemp(path.data(), O_CLOEXEC);
  if (number < 0) {
    throw resource_error("cannot make a scratch file in {}: {}; set TMPDIR to a folder with free space",
                         folder, std::strerror(errno));
  }
  unlink(path.c_str());
  return {number, fmt::format("a scratch file in {}", folder)};
}

Descriptor Descriptor::scratch_in_memory() {
  const int number = open_memory_file();
  return number < 0 ? scratch_on_disk() : Descriptor(number, "a scratch file in memory");
}

Index Descriptor::size() const {
  struct stat status {};
  if (fstat(number_, &status) != 0) throw input_error("cannot read {}: {}", name_, std::strerror(errno));
  return status.st_size;
}

void Descriptor::read_at(Index offset, std::span<std::byte> memory) const {
  while (!memory.empty()) {
    const Index count = pread(number_, memory.data(), memory.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0)
      throw input_error("cannot read {}: {}; check its file system", name_, std::strerror(errno));
    if (count == 0) throw input_error("{} is truncated at byte {}; copy or export it again", name_, size());
    memory = memory.subspan(count);
    offset += count;
  }
}

void Descriptor::write_at(Index offset, std::span<const std::byte> memory) const {
  while (!memory.empty()) {
    const Index count = pwrite(number_, memory.data(), memory.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) {
      throw resource_error("cannot write {}: {}; free some space or choose another place", name_,
                           std::strerror(errno));
    }
    memory = memory.subspan(count);
    offset += count;
  }
}

}  // namespace mmdkit

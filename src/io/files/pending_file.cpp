#include "io/files/pending_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr std::string_view temporary_mark = ".mmdkit-partial-";

/// With its trailing slash.
std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

/// The clock tells apart processes of one number on several machines.
std::string temporary_path_for(const std::string& path) {
  return fmt::format("{}.{}{}{}-{}", folder_of(path), path.substr(path.rfind('/') + 1, 150), temporary_mark,
                     getpid(), std::chrono::system_clock::now().time_since_epoch().count());
}

Error cannot_write(const std::string& path) {
  const char* remedy = errno == ENOENT ? "make its folder first" : "free some space or choose another place";
  return resource_error("cannot write {}: {}; {}", path, std::strerror(errno), remedy);
}

void require_replaceable(const std::string& path, bool replace) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return;
  if (!S_ISREG(status.st_mode)) throw usage_error("{} exists and is not a file; choose another name", path);
  if (!replace) throw usage_error("{} exists; choose another name, or pass --force to replace it", path);
}

Descriptor create_beside(const std::string& path, const std::string& temporary_path, bool replace) {
  require_replaceable(path, replace);
  const int number = open(temporary_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (number < 0) throw cannot_write(path);
  return {number, path};
}

}  // namespace

PendingFile::PendingFile(std::string path, bool replace)
    : path_(std::move(path)),
      replace_(replace),
      temporary_path_(temporary_path_for(path_)),
      file_(create_beside(path_, temporary_path_, replace)) {}

PendingFile::~PendingFile() { unlink(temporary_path_.c_str()); }

std::string PendingFile::folder() const { return folder_of(path_); }

void PendingFile::require_space(Index bytes) const {
  struct statvfs disk {};
  if (fstatvfs(file_.number(), &disk) != 0 || disk.f_blocks == 0) return;
  const auto free_bytes = static_cast<Index>(disk.f_bavail * disk.f_frsize);
  if (free_bytes >= bytes) return;
  throw resource_error("{} needs {}, but its disk has {} free; free some space or choose another place",
                       path_, size_text(bytes), size_text(free_bytes));
}

void PendingFile::append(std::span<const std::byte> bytes) {
  file_.write_at(size_, bytes);
  size_ += std::ssize(bytes);
}

void PendingFile::sync() {
  if (fsync(file_.number()) != 0 && errno != EINVAL) throw cannot_write(path_);
}

void PendingFile::commit() {
  sync();
  require_replaceable(path_, replace_);
  if (std::rename(temporary_path_.c_str(), path_.c_str()) != 0) throw cannot_write(path_);
  // This makes the new name survive a power cut. Not every file system can, and the file is whole anyway.
  fsync(Descriptor(open(folder().c_str(), O_RDONLY | O_CLOEXEC), path_).number());
}

std::string PendingFile::destination_of(const std::string& file_name) {
  const std::size_t mark = file_name.find(temporary_mark, 1);
  return file_name.starts_with('.') && mark != std::string::npos ? file_name.substr(1, mark - 1) : "";
}

}  // namespace mmdkit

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

/// The folder keeps its trailing slash.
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

/// The status of the file that would be replaced, if there is one.
std::optional<struct stat> require_replaceable(const std::string& path, bool replace) {
  if (path.empty()) throw usage_error("the name of the file to write is empty; give one");
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return {};
  const bool leads_somewhere = stat(path.c_str(), &status) == 0;
  if (leads_somewhere && !S_ISREG(status.st_mode))
    throw usage_error("{} exists and is not a file; choose another name", path);
  if (!replace) throw usage_error("{} exists; choose another name, or pass --force to replace it", path);
  return leads_somewhere ? std::optional(status) : std::nullopt;
}

/// The new file is never open to more people than the one that it replaces, whose mode goes to `old_mode`.
Descriptor create_beside(const std::string& path, const std::string& temporary_path, bool replace,
                         std::optional<unsigned>& old_mode) {
  const std::optional<struct stat> old = require_replaceable(path, replace);
  const int number = open(temporary_path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
  if (number < 0) throw cannot_write(path);
  if (old) {
    // The rights of a group that cannot be kept must not pass to another.
    const bool keeps_group = fchown(number, static_cast<uid_t>(-1), old->st_gid) == 0;
    old_mode = old->st_mode & (keeps_group ? 0777 : 0707);
  }
  return {number, path};
}

}  // namespace

PendingFile::PendingFile(std::string path, bool replace)
    : path_(std::move(path)),
      replace_(replace),
      temporary_path_(temporary_path_for(path_)),
      file_(create_beside(path_, temporary_path_, replace, mode_)) {}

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
  if (mode_) fchmod(file_.number(), *mode_);  // A file system without modes refuses, which does no harm.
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

#pragma once

#include <span>
#include <string>

#include "base/descriptor.hpp"

namespace mmdkit {

/// A file that appears whole or not at all. It is written under a hidden name beside its destination, and
/// removed unless it is committed. Failures throw resource errors.
class PendingFile {
 public:
  /// Throws a usage error that names --force if the destination exists, unless `replace`.
  PendingFile(std::string path, bool replace);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// For a library that opens the file by itself.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_path_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// With a trailing slash.
  [[nodiscard]] std::string folder() const;
  /// Throws if the file system reports less free space.
  void require_space(Index bytes) const;
  void append(std::span<const std::byte> bytes);
  /// Waits until the content is on the disk. After it, commit needs no space.
  void sync();
  /// Syncs, and moves the file to its destination.
  void commit();

  /// For the name of a file that a killed process left behind, the name that it was to get. Otherwise empty.
  static std::string destination_of(const std::string& file_name);

 private:
  std::string path_;
  bool replace_;
  std::string temporary_path_;
  Descriptor file_;
  Index size_ = 0;
};

}  // namespace mmdkit

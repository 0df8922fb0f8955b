#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/descriptor.hpp"

namespace mmdkit {

/// A file that appears whole or not at all. It is written under a hidden name beside its destination, and
/// removed unless it is committed. It takes the mode and group of a file that it replaces. Failures throw
/// resource errors.
class PendingFile {
 public:
  /// Throws a usage error that names --force if the destination exists, unless `replace`.
  PendingFile(std::string path, bool replace);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Where a library that opens the file by itself must write.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_path_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// The file is open for reading and writing.
  [[nodiscard]] const Descriptor& descriptor() const { return file_; }
  /// The destination's folder, with a trailing slash.
  [[nodiscard]] std::string folder() const;
  /// Throws if the file system reports less free space.
  void require_space(Index bytes) const;
  void append(std::span<const std::byte> bytes);
  /// Waits until the content is on the disk. After it, commit needs no space.
  void sync();
  /// Syncs, and moves the file to its destination.
  void commit();

  /// The name that a file which a killed process left behind was to get. Empty for any other file.
  static std::string destination_of(const std::string& file_name);

 private:
  std::string path_;
  bool replace_;
  std::string temporary_path_;
  /// The mode of the file that is replaced.
  std::optional<unsigned> mode_;
  Descriptor file_;
  Index size_ = 0;
};

}  // namespace mmdkit

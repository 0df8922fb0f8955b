#pragma once

#include <memory>
#include <string>

namespace mmdkit {

/// Keeps a second job out of a folder, without the file locks that shared file systems often lack.
///
/// The lock is a file that names its process, and that a thread rewrites every second. The lock of a killed
/// job is taken over: at once on its own machine, and elsewhere after ten seconds without a rewrite.
class FolderLock {
 public:
  /// Throws a resource error if the folder is in use or cannot be written to.
  explicit FolderLock(const std::string& folder);
  ~FolderLock();

  /// Throws if another job has taken over, as it may while this one is suspended. Call it before each write.
  void require_held() const;

 private:
  struct Lease;
  std::unique_ptr<Lease> lease_;
};

}  // namespace mmdkit

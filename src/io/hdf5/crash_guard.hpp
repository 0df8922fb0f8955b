#pragma once

#include <string>

namespace mmdkit::hdf5 {

/// The HDF5 library trusts the structure of a file, and can crash or loop for ever on one that is damaged.
/// While a guard lives, either ends the process with the message and exit code of a damaged input. Nothing is
/// unwound, since the heap may be corrupt. For the main thread alone.
class CrashGuard {
 public:
  /// With `cpu_seconds`, this thread may compute for that long.
  explicit CrashGuard(const std::string& place, double cpu_seconds = 0.0);
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;
  ~CrashGuard();

  /// All ranks meet the same damage. Those that are told to wait leave the message to the root.
  static void let_root_speak_first(bool wait);

 private:
  std::string message_;
  const std::string* outer_message_;
  bool is_timed_ = false;
};

}  // namespace mmdkit::hdf5

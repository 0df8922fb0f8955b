#pragma once

#include <optional>
#include <string>

#include "base/index.hpp"

namespace mmdkit {

/// What Linux control groups, of version 1 or 2, allow this process and those that share its groups.
struct CgroupLimits {
  std::optional<Index> memory_bytes;
  /// The quota of CPU time, rounded up to whole CPUs.
  std::optional<Index> cpus;
};

/// The tightest limits of the process's groups and their ancestors. /proc and /sys are sought under `root`.
CgroupLimits cgroup_limits(const std::string& root = "");

}  // namespace mmdkit

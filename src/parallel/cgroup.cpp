#include "parallel/cgroup.hpp"

#include <fstream>

#include "base/text.hpp"

namespace mmdkit {
namespace {

/// The positive numbers at the start of a file. "max" and -1, which mean no limit, give none.
std::vector<Index> numbers_in(const std::string& path) {
  std::ifstream file(path);
  std::vector<Index> numbers;
  for (Index number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

void tighten(std::optional<Index>& limit, Index value) { limit = std::min(limit.value_or(value), value); }

void apply_group(const std::string& folder, CgroupLimits& limits) {
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    for (const Index bytes : numbers_in(folder + name)) tighten(limits.memory_bytes, bytes);
  }
  std::vector<Index> quota_and_period;
  for (const char* name : {"/cpu.max", "/cpu.cfs_quota_us", "/cpu.cfs_period_us"}) {
    for (const Index number : numbers_in(folder + name)) quota_and_period.push_back(number);
  }
  if (quota_and_period.size() == 2) tighten(limits.cpus, divide_up(quota_and_period[0], quota_and_period[1]));
}

}  // namespace

CgroupLimits cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const std::vector<std::string> names = split(controllers, ',');
    if (!names.empty() && std::ranges::count(names, "memory") + std::ranges::count(names, "cpu") == 0)
      continue;
    // In a container the path is the host's and only its last step is mounted, at the top.
    std::string folder = root + "/sys/fs/cgroup/";
    folder += controllers;
    for (const std::string& step : split(path, '/')) apply_group(folder += "/" + step, limits);
  }
  return limits;
}

}  // namespace mmdkit

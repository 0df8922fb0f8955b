#include "parallel/threads.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <vector>

namespace mmdkit {
namespace {

TEST(Threads, BriefCallsDoEachItemOnceEvenIfThreadsOutnumberTheCpus) {
  const int threads = 1 + std::min(static_cast<int>(usable_cpus().count()), 16);
  for (Index count = 0; count < 200; ++count) {
    std::vector<std::atomic<int>> calls(count);
    parallel_for_brief(threads, count, [&](Index item, int /*thread*/) { ++calls[item]; });
    ASSERT_THAT(std::vector<int>(calls.begin(), calls.end()), testing::Each(1));
  }
}

}  // namespace
}  // namespace mmdkit

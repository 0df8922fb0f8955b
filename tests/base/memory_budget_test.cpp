#include "base/memory_budget.hpp"

#include <gmock/gmock.h>

#include <vector>

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "base/platform.hpp"

namespace mmdkit {
namespace {

constexpr Index megabyte = Index{1} << 20;

TEST(MemoryBudget, CountsBuffersThatAreNotTouchedYet) {
  const MemoryBudget budget(200 * megabyte);
  Buffer<std::byte> first(150 * megabyte);
  EXPECT_THROW(Buffer<std::byte>(150 * megabyte), OverBudget);
  first = {};
  for (int turn = 0; turn < 20; ++turn) EXPECT_NO_THROW(Buffer<std::byte>(150 * megabyte));
}

TEST(MemoryBudget, FindsMemoryThatNobodyReserved) {
  if (allocated_bytes() == 0) GTEST_SKIP() << "this system does not say what a process holds";
  const MemoryBudget budget(megabyte);
  EXPECT_NO_THROW(check_memory());
  const std::vector<char> unreserved(80 * megabyte, 'x');
  EXPECT_NEAR(budget.used_bytes(), 80 * megabyte, 4 * megabyte);
  EXPECT_THROW(check_memory(), OverBudget);
}

TEST(MemoryBudget, AddsCapsThatOverlapAndEndsWithTheLast) {
  {
    const MemoryBudget one(100 * megabyte);
    const MemoryBudget other(100 * megabyte);
    EXPECT_NO_THROW(Buffer<std::byte>(190 * megabyte));
    EXPECT_THROW(Buffer<std::byte>(300 * megabyte), OverBudget);
  }
  EXPECT_NO_THROW(Buffer<std::byte>(300 * megabyte));
  const MemoryBudget later(100 * megabyte);
  EXPECT_THROW(Buffer<std::byte>(190 * megabyte), OverBudget);
}

TEST(MemoryBudget, RefusesAsALackOfResourcesWithALargerCap) {
  const Error error = as_error(std::make_exception_ptr(OverBudget(100 * megabyte, 64 * megabyte)));
  EXPECT_EQ(error.status(), Status::no_resource);
  EXPECT_THAT(error.what(), testing::ContainsRegex("at least 100M .* has 64M; allow --memory 712M"));
}

}  // namespace
}  // namespace mmdkit

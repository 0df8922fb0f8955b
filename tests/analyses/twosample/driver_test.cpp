#include "analyses/twosample/many/driver.hpp"

#include <gtest/gtest.h>

#include "support/samples.hpp"

namespace mmdkit::twosample {
namespace {

TEST(ManyTests, TakeAThreadEachIfTheyAreSmallAndLocal) {
  const Context context{.threads = 4};
  EXPECT_FALSE(needs_all_ranks(context, 1, {.rows = 100, .features = 10, .labelings = 1000}));
  EXPECT_TRUE(
      needs_all_ranks(context, 1000, {.rows = 100, .features = 10, .labelings = 1000, .local = false}));
  EXPECT_TRUE(needs_all_ranks(context, 1000, {.rows = 100'000, .features = 10, .labelings = 1000}));
}

TEST(ManyTests, OfMiddlingSizeTakeAllRanksIfTheyAreFewOrMemoryIsShort) {
  const TestSize size{.rows = 5000, .features = 10, .labelings = 1000};
  EXPECT_FALSE(needs_all_ranks({.threads = 4}, 1000, size));
  EXPECT_TRUE(needs_all_ranks({.threads = 4}, 3, size));
  EXPECT_TRUE(needs_all_ranks({.threads = 4, .memory_bytes = 32 << 20}, 1000, size));
}

TEST(SharedSamples, AreLocalOnlyIfAllThatIsNeededFits) {
  const SourcePointer rows = matrix_source(normal_rows(100, 10, 0));
  const SharedSamples kept({}, rows, {.rows = true});
  EXPECT_TRUE(kept.local());
  EXPECT_EQ(kept.held_bytes(), 8000);
  EXPECT_FALSE(SharedSamples({.memory_bytes = 8000}, rows, {.rows = true}).local());
  EXPECT_FALSE(SharedSamples({.memory_bytes = 8000}, rows, {.geometries = {Geometry::dot_product}}).local());
}

}  // namespace
}  // namespace mmdkit::twosample

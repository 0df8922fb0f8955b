#include "data/columns/name_set.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/random.hpp"

namespace mmdkit {
namespace {

TEST(NameSet, NumbersNamesAsAnOrderedMapDoesWhileItGrows) {
  Stream random(1, "names");
  NameSet names;
  std::map<std::string, Index> expected;
  for (Index step = 0; step < 20'000; ++step) {
    // Among them are the empty name, and names that differ only by zero bytes.
    std::string name(random.below(3), '\0');
    if (step % 50 != 0) name += std::to_string(random.below(4000));
    ASSERT_EQ(names.find(name), expected.contains(name) ? expected[name] : NameSet::absent);
    const Index number = expected.try_emplace(name, std::ssize(expected)).first->second;
    ASSERT_EQ(names.add(name), number);
    ASSERT_EQ(names[number], name);
  }
  EXPECT_EQ(names.size(), std::ssize(expected));
}

}  // namespace
}  // namespace mmdkit

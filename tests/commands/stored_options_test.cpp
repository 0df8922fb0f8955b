#include <gmock/gmock.h>

#include "commands/running/fingerprint.hpp"

namespace mmdkit {
namespace {

/// The options of a later release, in which the defaults of the first two have changed and the third is new.
struct LaterRelease {
  explicit LaterRelease(const std::vector<Setting>& settings) {
    options.value("grid", "N", grid, "");
    options.value("distance", "NAME", distance, "");
    options.value("novel", "N", novel, "");
    defaults = options.resolved();
    options.apply(settings);
  }

  /// The stored run is older than --distance.
  std::vector<std::string> resume() {
    return take_stored_options(options_fingerprint("test", {{"grid", 5}}), "test", defaults, options);
  }

  Index grid = 7;
  std::string distance = "manhattan";
  Index novel = 3;
  OptionSet options;
  Record defaults;
};

TEST(StoredOptions, OutliveAChangeOfTheirDefaults) {
  LaterRelease later(std::vector<Setting>{});
  EXPECT_THAT(later.resume(), testing::ElementsAre("--grid 5", "--distance euclidean"));
  EXPECT_EQ(std::tie(later.grid, later.distance, later.novel), std::tuple(5, "euclidean", 3));
  EXPECT_FALSE(later.options.given("grid"));
}

TEST(StoredOptions, RefuseTheNewDefaultIfItIsGiven) {
  LaterRelease later(std::vector<Setting>{{"distance", "manhattan"}});
  EXPECT_THAT(
      [&] { later.resume(); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("--distance was euclidean, and is now manhattan")));
}

}  // namespace
}  // namespace mmdkit

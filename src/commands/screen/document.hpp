#pragma once

#include "analyses/screen/screen.hpp"
#include "commands/common/parts.hpp"
#include "io/sets/feature_sets.hpp"

namespace mmdkit::screen {

/// A finished run of `screen`.
struct ScreenRun {
  const Cohort& cohort;
  const FeatureSets& sets;
  const ScreenOptions& options;
  const ScreenResult& result;
  const Resemblance& resemblance;
  bool has_control = false;

  [[nodiscard]] bool has_sets() const { return !sets.sets.empty(); }
  [[nodiscard]] bool has_parts() const { return !cohort.parts.empty(); }
  [[nodiscard]] bool is_competitive() const {
    return result.tests.front().p_competitive_adjusted.has_value();
  }
  [[nodiscard]] std::span<const ScreenTest> tested() const { return first_of(result.tests, result.tested); }
  /// The positions of the tests that were made: the discoveries and then the others, each in the result's
  /// order.
  [[nodiscard]] std::vector<Index> ranked() const;
  /// A test's set, without the source that some collections append to its name.
  [[nodiscard]] std::string set_name(const ScreenTest& test) const;
  /// "STAT1 in B cells"
  [[nodiscard]] std::string title(const ScreenTest& test) const;
};

Document screen_document(const ScreenRun& run);

std::vector<Figure> screen_figures(const ScreenRun& run);

}  // namespace mmdkit::screen

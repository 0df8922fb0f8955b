#pragma once

#include "analyses/screen/screen.hpp"
#include "commands/common/page_parts.hpp"
#include "io/sets/feature_sets.hpp"
#include "render/draft.hpp"

namespace mmdkit {

/// A finished screen, with the phrases that its summary and its page share.
struct ScreenView {
  const Cohort& cohort;
  const FeatureSets& sets;
  const ScreenOptions& options;
  const ScreenResult& result;
  bool has_control = false;

  [[nodiscard]] bool has_sets() const { return !sets.sets.empty(); }
  [[nodiscard]] bool has_parts() const { return !cohort.parts.empty(); }
  [[nodiscard]] std::span<const ScreenTest> tested() const {
    return std::span(result.tests).first(result.tested);
  }
  /// The discoveries and then the other tests that were made, each by z.
  [[nodiscard]] std::vector<const ScreenTest*> leading(Index most) const;

  /// The columns that tell the tests apart, and one test's cells in them.
  [[nodiscard]] std::vector<std::string> name_header() const;
  [[nodiscard]] std::vector<std::string> names(const ScreenTest& test) const;
  /// "STAT1 in B cells"
  [[nodiscard]] std::string title(const ScreenTest& test) const;
  /// A header and rows, as both show them.
  [[nodiscard]] std::vector<std::vector<std::string>> listing(Index most,
                                                              const std::string& difference) const;

  /// "20 groups against NT, within each celltype"
  [[nodiscard]] std::string subject() const;
  [[nodiscard]] std::string correction() const;
  /// What was found, in a sentence.
  [[nodiscard]] std::string finding() const;
  /// What a reader must know so as not to misread it.
  [[nodiscard]] std::vector<std::string> remarks() const;
};

Draft screen_report(const ScreenView& view);

namespace html {

Page screen_page(const ScreenView& view, const Resemblance& resemblance);

}  // namespace html
}  // namespace mmdkit

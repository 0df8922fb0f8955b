#pragma once

#include "base/text.hpp"
#include "data/cohort/cohort.hpp"
#include "render/document.hpp"

/// The words for a cohort's groups and design, which sentences, tables and figures share.
namespace mmdkit {

using html::short_name;

/// A group's name, short enough for a sentence. A group that is named by a number gets its column: "class 0".
std::string group_label(const Cohort& cohort, Index level);

/// A feature in a sentence: "TP53 [201746_at]" if it has a symbol, and "feature 7" if it has no name.
std::string feature_title(const Cohort& cohort, Index feature);

/// "12,600 features", or "a precomputed matrix".
std::string features_text(const Cohort& cohort);

/// What counts as one observation: "sample" or "subject".
inline const char* unit_noun(const Cohort& cohort) { return cohort.subjects.empty() ? "sample" : "subject"; }

/// "an estimated 4.2% of the variation within strata", or "none of the variation".
std::string variation_phrase(const Cohort& cohort, double share);

/// The share as a key number, with its upper bound at the level 1 - alpha if it has one.
KeyNumber share_number(const Cohort& cohort, double share, std::optional<double> upper, double alpha);

/// Whether some subject has rows in two groups, some in only one, and some several in one.
struct SubjectUse {
  explicit SubjectUse(const Cohort& cohort);

  bool paired = false;
  bool unpaired = false;
  bool replicated = false;
};

/// Where `difference` is taken: " within strata", " within subjects", or nothing if it is the plain MMD².
std::string_view within_phrase(const Cohort& cohort);

/// The name of `difference`: "MMD²", or "MMD² within strata".
inline std::string difference_name(const Cohort& cohort) {
  return fmt::format("MMD²{}", within_phrase(cohort));
}

/// "a; b; c; and 7 more"
std::string some_of(std::vector<std::string> items, Index at_most = 30);

}  // namespace mmdkit

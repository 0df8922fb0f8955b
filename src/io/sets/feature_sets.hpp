#pragma once

#include "data/cohort/cohort.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/feature_set.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

struct SetsRequest {
  /// A GMT or GMX file, or in memory a table whose first two columns pair a set with a member.
  std::string file;
  /// Optional: a table, or an annotation of the first input's features, that gives them the sets' names.
  std::string map;
};

struct FeatureSets {
  std::vector<FeatureSet> sets;
  /// How many distinct members all sets list, and how many of those were found.
  Index members = 0;
  Index found = 0;

  auto fields() { return std::tie(sets, members, found); }
};

/// Collective. Finds the sets' members among the features of the cohort that `cohort_request` gave. Throws an
/// input error if there are none.
FeatureSets load_feature_sets(const Context& context, const SetsRequest& request, const Cohort& cohort,
                              const CohortRequest& cohort_request);

}  // namespace mmdkit

#pragma once

// What the files of a screen call in each other.

#include <map>

#include "analyses/screen/screen.hpp"
#include "analyses/twosample/many/group_tests.hpp"

namespace mmdkit::screen {

/// Collective. The least memory for one test by passes, on so many rows and features.
Index screen_test_bytes(const Context& context, const twosample::GroupTests& common, Index rows,
                        Index features);
/// The shape of such a test.
twosample::TestShape screen_test_shape(const Cohort& cohort, Index rows, Index features);

/// Collective. Completes the tests of some of the sets on one pair of groups.
void test_sets(const Context& context, const twosample::GroupTests& common,
               const twosample::TestedRows& sides, std::span<const FeatureSet> sets,
               std::span<ScreenTest* const> tests);

/// Collective. Gives each test that was made its direction and leading features, and its rank among random
/// sets as `p_competitive`. The tests are those of all sets on the first of the `sides`, then on the next.
void add_set_evidence(const Context& context, const Cohort& cohort,
                      std::span<const twosample::TestedRows> sides, std::span<const FeatureSet> sets,
                      const ScreenOptions& options, std::span<ScreenTest> tests);

/// The rows of each level of a factor within each of the cohort's parts, by part and then by level.
using RowsByLevel = std::map<std::pair<Index, Index>, std::vector<Index>>;
RowsByLevel rows_by_level(const Cohort& cohort, const Factor& factor, Range rows);

/// Corrects and ranks the result's tests and decoys, counts what they found, and warns of what weakens that.
void judge(ScreenResult& result, const Cohort& cohort, const ScreenOptions& options, Log& log);

}  // namespace mmdkit::screen

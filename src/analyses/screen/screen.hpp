#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/cohort/cohort.hpp"
#include "data/cohort/feature_set.hpp"
#include "inference/corrections.hpp"
#include "kernel/kernel.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// `permutations` is the most that one test draws.
struct ScreenOptions : PermutationOptions {
  ScreenOptions() { permutations = 9999; }

  KernelOptions kernel;
  Adjust adjust = Adjust::bh;
  /// The fewest rows of a group, or features of a set, that are tested.
  Index min_size = 5;
  /// Behind each `p_competitive`; 0 leaves those out.
  Index random_sets = 999;
};

/// What one test found. Figures that are not defined are NaN.
struct TestOutcome {
  /// Why the test was skipped. Empty if it ran.
  std::string obstacle;
  std::vector<std::string> doubts;
  /// The rows of X in strata that hold none of Y.
  Index unmatched_rows = 0;
  double bandwidth = not_a_number;
  double mmd2 = not_a_number;
  double mmd2_biased = not_a_number;
  double difference = not_a_number;
  double share = not_a_number;
  double statistic = not_a_number;
  double z = not_a_number;
  /// The draws that were made, and whether they were all the other labelings.
  Index permutations = 0;
  bool exact = false;
  double p_value = not_a_number;
  double smallest_p_value = not_a_number;
  double p_competitive = not_a_number;

  auto fields() {
    return std::tie(obstacle, doubts, unmatched_rows, bandwidth, mmd2, mmd2_biased, difference, share,
                    statistic, z, permutations, exact, p_value, smallest_p_value, p_competitive);
  }
};

struct ScreenTest : TestOutcome {
  /// X: a level of the cohort's groups, or for a decoy of its decoys.
  Index group = 0;
  /// A level of its parts, and a position among the sets; -1 where there are none.
  Index part = -1;
  Index set = -1;
  Index m = 0;
  Index n = 0;
  Index d = 0;
  double p_adjusted = not_a_number;
  /// By `p_adjusted`; for a decoy, by `p_value`.
  bool reject = false;
};

/// Whether the controls, tested against each other, are rejected as seldom as they should be.
struct DecoyCheck {
  /// Strongest first.
  std::vector<ScreenTest> tests;
  Index tested = 0;
  Index rejected = 0;
  /// More were rejected than chance explains.
  bool failed = false;
};

struct ScreenResult {
  /// With sets that each take their own median, it has no bandwidth.
  KernelUsed kernel;
  /// By z, and the skipped ones last.
  std::vector<ScreenTest> tests;
  Index tested = 0;
  Index discoveries = 0;
  /// The tests that have the smallest p-value they can have, and still are no discoveries.
  Index blocked_by_permutations = 0;
  Index blocked_by_samples = 0;
  /// With so many, the first kind would be discoveries if no further draw reached them.
  std::optional<Index> permutations_needed;
  std::optional<DecoyCheck> decoys;
};

/// Throws a usage error for options that make no screen. It reads no data, so call it first.
void validate(const ScreenOptions& options);

/// Tests each of the cohort's groups against its last: within each of its parts, if it has any, and on each
/// of the sets, if there are any. All tests share one correction.
ScreenResult screen(const Context& context, const Cohort& cohort, std::span<const FeatureSet> sets,
                    const ScreenOptions& options);
MemoryPlan screen_memory(const Context& context, const Cohort& cohort, std::span<const FeatureSet> sets,
                         const ScreenOptions& options);

/// How alike the first discoveries are.
struct Resemblance {
  /// Positions in the result's tests.
  std::vector<Index> tests;
  /// For sets, the share of their features that both have. Otherwise the correlation of their witness
  /// functions over some random rows.
  Matrix values;
};

Resemblance resemblance(const Context& context, const Cohort& cohort, std::span<const FeatureSet> sets,
                        const ScreenOptions& options, const ScreenResult& result);

}  // namespace mmdkit

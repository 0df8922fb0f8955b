#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyses/twosample/many/outcome.hpp"
#include "analyses/twosample/views/choice.hpp"
#include "data/cohort/cohort.hpp"
#include "data/cohort/feature_set.hpp"
#include "parallel/context.hpp"

namespace mmdkit::screen {

struct ScreenOptions : ManyTestOptions {
  ScreenOptions() { permutations = 9999; }

  KernelOptions kernel;
  Adjust adjust = Adjust::bh;
  /// The fewest rows of a group, or features of a set, that are tested.
  Index min_size = 5;
  /// The random sets behind each `p_competitive`; 0 leaves those out. Unless they are capped, that is the
  /// number of the first round.
  Index random_sets = 999;
  bool caps_random_sets = false;
};

/// Whether the means of a set's features are mostly higher in X, mostly lower, or neither.
enum class Direction { up, down, mixed };
inline constexpr Names<Direction, 3> direction_names{{"up", "down", "mixed"}};

/// What sets a set apart from the other features.
struct SetEvidence {
  Direction direction = Direction::mixed;
  /// The few features that differ most, the strongest first.
  std::vector<Index> leading;
  /// How often a random set of its size differs as clearly, and by how many of those sets' standard
  /// deviations it lies above them.
  std::optional<double> p_competitive;
  std::optional<double> z_competitive;
  std::optional<double> p_competitive_adjusted;
  bool stands_out = false;
};

/// A decoy is rejected by its `p_value`, and has no adjusted one.
struct ScreenTest : twosample::TestOutcome, SetEvidence {
  /// X: a level of the cohort's groups, or for a decoy of its decoys.
  Index group = 0;
  /// A level of its parts, and a position among the sets; -1 where there are none.
  Index part = -1;
  Index set = -1;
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
  /// By z, and the skipped ones last. If most sets differ, the order is that of the competitive evidence.
  std::vector<ScreenTest> tests;
  bool is_ranked_competitively = false;
  Index tested = 0;
  Index discoveries = 0;
  /// Whether there is any discovery. It is empty if the floor of the p-values decides that.
  std::optional<bool> reject;
  /// The tests whose `p_competitive` is at most alpha, before and after its correction.
  Index above_random_sets = 0;
  Index standing_out = 0;
  /// The tests that have the smallest p-value they can have, and still are no discoveries.
  Index blocked_by_permutations = 0;
  Index blocked_by_samples = 0;
  /// With so many, the first kind would be discoveries if no further draw reached them.
  std::optional<Index> permutations_needed;
  std::optional<DecoyCheck> decoys;
};

/// Throws a usage error for options that make no screen. It reads no data, so call it first.
void validate(const ScreenOptions& options);

/// The value of `permutations` that suits a screen of these groups and sets. It bounds the first round,
/// unless it is a cap.
Index first_draws(const ScreenOptions& options, const Cohort& cohort, std::span<const FeatureSet> sets);

/// The views of each test. All of them stands for those that a shared control serves.
twosample::Views views_of(const ScreenOptions& options, const Cohort& cohort);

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
  /// For sets, the fraction of their features that both have. Otherwise the cosine between their changes in
  /// the features' means and spreads.
  Matrix values;
};

Resemblance resemblance(const Context& context, const Cohort& cohort, std::span<const FeatureSet> sets,
                        const ScreenOptions& options, const ScreenResult& result);

}  // namespace mmdkit::screen

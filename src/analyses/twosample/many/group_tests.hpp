#pragma once

#include "analyses/twosample/many/driver.hpp"
#include "analyses/twosample/many/outcome.hpp"

namespace mmdkit::twosample {

/// The rows of a cohort that one test compares, each list ascending.
struct TestedRows {
  std::string_view x_name;
  std::string_view y_name;
  RowList x;
  RowList y;
  /// X is among `y`, and is tested against the others.
  bool x_is_among_y = false;

  [[nodiscard]] Index m() const { return std::ssize(x); }
  [[nodiscard]] Index n() const { return std::ssize(y) - (x_is_among_y ? m() : 0); }
  [[nodiscard]] Subset subset() const;
};

/// What the tests of `compare` or `screen` have in common, and the steps of one of them.
struct GroupTests {
  const Cohort& cohort;
  PermutationOptions options;
  KernelOptions kernel;
  /// The kernel that gives the sizes, with one bandwidth for all tests. If more follow, p is that of a sweep
  /// over those.
  std::vector<Kernel> kernels;
  Views views{ViewKind::kernel};
  /// As in DrawPlan.
  Index enough_reached = 0;
  /// Whether each test bounds its share, and has its separability and all its design's doubts. In a screen
  /// nearly every group misses some stratum, which would be one of those.
  bool in_full = false;
  std::optional<double> margin;
  /// The number of tests, for the margin's correction.
  Index count = 1;
  bool keeps_null_statistics = false;

  [[nodiscard]] Design design(const Subset& subset) const {
    return design_of(subset, cohort.strata, cohort.subjects);
  }
  [[nodiscard]] MeasureRequest request(const Design& design, const Labelings& labelings) const {
    return {.design = design, .labelings = labelings, .alpha = options.alpha, .bounds_share = in_full};
  }

  /// The kernels of one test. Several views look at the test's own median distance, unless a bandwidth is
  /// named.
  [[nodiscard]] KernelPlan plan() const;
  /// The same tests with another bound on their draws.
  [[nodiscard]] GroupTests with_draws(Index permutations) const;

  /// What the design alone says of a test: its obstacle, and its doubts.
  [[nodiscard]] TestOutcome start(const Design& design, const TestedRows& sides) const;
  void add_estimate(TestOutcome& outcome, std::span<const Measurement> found) const;
  void add_verdict(TestOutcome& outcome, const DrawPlan& plan, const Tally& tally) const;

  /// Collective. Completes a started outcome, unless it has an obstacle.
  [[nodiscard]] TestOutcome complete(const Context& team, const Design& design, TestOutcome outcome,
                                     const PooledRows& rows, const KernelPlan& kernel_plan) const;

  /// Collective. A whole test.
  [[nodiscard]] TestOutcome run(const Context& team, const SharedSamples& shared,
                                const TestedRows& sides) const;
};

}  // namespace mmdkit::twosample

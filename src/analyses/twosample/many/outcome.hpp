#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "inference/corrections.hpp"
#include "kernel/kernel.hpp"
#include "mmdkit/test.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

inline auto fields_of(Equivalence& verdict) {
  auto& [margin, lower, upper, times_needed, too_narrow, separable] = verdict;
  return MMDKIT_NAMED(margin, lower, upper, times_needed, too_narrow, separable);
}

inline auto fields_of(ViewResult& result) {
  auto& [view, bandwidth, feature, partner, z, p_value, larger_in_x] = result;
  return MMDKIT_NAMED(view, bandwidth, feature, partner, z, p_value, larger_in_x);
}

}  // namespace mmdkit

namespace mmdkit::twosample {

/// The result of one test among many, which may have been skipped. It has m, n and d from the start; of the
/// rest, only what `fields` names is filled in.
struct TestOutcome : TestResult {
  TestOutcome()
      : TestResult{{}, {.mmd2 = not_a_number, .mmd2_biased = not_a_number, .statistic = not_a_number}} {}

  /// Why the test was skipped. Empty if it ran.
  std::string obstacle;
  std::vector<std::string> doubts;
  /// The rows of X in strata that hold none of Y.
  Index unmatched_rows = 0;
  /// The kernel's statistic less the mean of its draws, over their standard deviation.
  std::optional<double> z;
  /// In a sweep, the kernel with the strongest evidence, to which `null_statistics` belong.
  Kernel best;
  /// Set by adjust_tests, which also decides `reject`.
  std::optional<double> p_adjusted;

  auto fields() {
    return MMDKIT_NAMED(obstacle, doubts, unmatched_rows, m_units, n_units, kernel.bandwidth, mmd2,
                        mmd2_biased, variance, statistic, difference, share, share_upper, equivalence,
                        permutations, exact, p_value, smallest_p_value, z, best.kind, best.bandwidth,
                        best.degree, best.offset, best.for_contrasts, null_statistics, bins, views,
                        separability);
  }

  [[nodiscard]] bool differs() const { return reject.value_or(false); }
  [[nodiscard]] bool is_at_floor() const { return p_value && p_value <= smallest_p_value; }

  /// Copies what a test found, and keeps the rest.
  void take(TestOutcome& found) { fields().members = found.fields().members; }

  /// The memory of one outcome, whose null statistics are also copied for the result.
  static Index bytes(Index null_statistics, Index view_count);
};

/// Corrects the tests' p-values for their number. A test has no `reject` if the floor of its p-value decides
/// it: if it is at that floor, or if its design has too few labelings to reject even at best.
void adjust_outcomes(std::span<TestOutcome* const> tested, Adjust method, double alpha);

/// Does that for those of the tests that have a p-value, and returns those.
template <typename Outcome>
std::vector<TestOutcome*> adjust_tests(std::vector<Outcome>& tests, Adjust method, double alpha) {
  std::vector<TestOutcome*> tested;
  for (TestOutcome& test : tests) {
    if (test.p_value) tested.push_back(&test);
  }
  adjust_outcomes(tested, method, alpha);
  return tested;
}

/// Whether any of the adjusted tests rejects. There is no verdict if the floor of the p-values decides that.
std::optional<bool> any_rejects(std::span<TestOutcome* const> tested);

/// Collective. Draws on among the listed tests, as DrawingOn says. `test_again(round's context, positions,
/// draws)` replaces the outcomes of some.
template <typename Outcome, typename TestAgain>
void draw_on(const Context& context, const ManyTestOptions& options, Adjust method,
             std::vector<Outcome>& tests, std::vector<Index> open, const TestAgain& test_again) {
  std::erase_if(open, [&](Index i) { return !tests[i].p_value; });
  const auto p_value = [&](Index i) {
    return tests[i].exact ? not_a_number : tests[i].p_value.value_or(1.0);
  };
  for (DrawingOn rounds(options, method, std::ssize(open)); rounds.goes_on(open, p_value);)
    test_again(context.within(rounds.key()), open, rounds.draws());
}

}  // namespace mmdkit::twosample

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "inference/corrections.hpp"
#include "kernel/kernel.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit {

inline auto fields_of(Equivalence& verdict) {
  auto& [margin, lower, upper, times_needed, too_narrow] = verdict;
  return MMDKIT_NAMED(margin, lower, upper, times_needed, too_narrow);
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
  /// The statistic less the mean of its draws, over their standard deviation.
  std::optional<double> z;
  /// In a sweep, the kernel with the strongest evidence, to which `null_statistics` belong.
  Kernel best;
  /// Set by adjust_tests, which also decides `reject`.
  std::optional<double> p_adjusted;

  auto fields() {
    return MMDKIT_NAMED(obstacle, doubts, unmatched_rows, m_units, n_units, kernel.bandwidth, mmd2,
                        mmd2_biased, variance, statistic, difference, share, share_upper, equivalence,
                        permutations, exact, p_value, smallest_p_value, z, best.kind, best.bandwidth,
                        best.degree, best.offset, best.for_contrasts, null_statistics);
  }

  [[nodiscard]] bool differs() const { return reject.value_or(false); }

  /// Copies what a test found, and keeps the rest.
  void take(TestOutcome& found) { fields().members = found.fields().members; }

  /// The memory of one: in a list, and twice with its names in the journal.
  static Index bytes(Index null_statistics = 0);
};

/// Corrects the p-values of the tests that have one, for their number, and returns those tests.
template <typename Outcome>
std::vector<TestOutcome*> adjust_tests(std::vector<Outcome>& tests, Adjust method, double alpha) {
  std::vector<TestOutcome*> tested;
  std::vector<double> p_values;
  for (TestOutcome& test : tests) {
    if (!test.p_value) continue;
    tested.push_back(&test);
    p_values.push_back(*test.p_value);
  }
  const std::vector<double> adjusted = adjust_p_values(p_values, method);
  for (std::size_t i = 0; i < tested.size(); ++i) {
    tested[i]->alpha = alpha;
    tested[i]->p_adjusted = adjusted[i];
    tested[i]->reject = rejects(adjusted[i], alpha);
  }
  return tested;
}

}  // namespace mmdkit::twosample

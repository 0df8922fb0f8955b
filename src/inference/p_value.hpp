#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "base/log.hpp"
#include "inference/labelings.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit {

/// The rounding error of a permuted statistic, as a share of the sizes of its terms.
inline constexpr double tie_share = 64 * std::numeric_limits<double>::epsilon();
/// The tolerance that will do for any statistic of a kernel whose values lie in [0, 1].
inline constexpr double bounded_kernel_tolerance = 1e-13;

/// The one rule for ties. Two statistics within `tolerance` may be equal in exact arithmetic, so all from
/// this value up count as reaching the observed one.
inline double least_tie(double observed, double tolerance) { return observed - tolerance; }

/// The p-value of draws that need not be kept.
class Tally {
 public:
  Tally(double observed, double tolerance) : least_(least_tie(observed, tolerance)) {}

  /// The observed statistic must be among those added, so that p is never 0.
  void add(double statistic) {
    ++draws_;
    reached_ += statistic >= least_ ? 1 : 0;
  }
  [[nodiscard]] double p_value() const { return static_cast<double>(reached_) / static_cast<double>(draws_); }

 private:
  double least_;
  Index draws_ = 0;
  Index reached_ = 0;
};

/// A statistic under each labelling, the observed one first. Large values speak against the null hypothesis.
struct NullDraws {
  std::vector<double> statistics;
  double tolerance = 0.0;

  /// The share of labelings, the observed one included, whose statistic is at least the observed. Never 0.
  [[nodiscard]] double p_value() const;
  /// The value above which the observed statistic has p <= alpha. Empty if there are too few labelings.
  [[nodiscard]] std::optional<double> threshold(double alpha) const;
  /// Less their mean and over their standard deviation, or all 0 if they are all ties.
  [[nodiscard]] NullDraws standardised() const;
  [[nodiscard]] std::vector<double> permuted() const { return {statistics.begin() + 1, statistics.end()}; }
};

/// Throws a usage error for a level or a number of permutations out of range.
void validate(const PermutationOptions& options);

/// The one rule behind every verdict. A test that was not made, whose p-value is NaN, rejects nothing.
inline bool rejects(double p_value, double alpha) { return p_value <= alpha; }

/// The fewest permutations with which one of so many `tests` can be rejected after Bonferroni's correction.
Index permutations_needed(double alpha, Index tests = 1);

/// The labelings' own, unless `p_value` is below that: rows left over from bins keep the mirror image from
/// being a tie.
inline double smallest_p_value(const Labelings& labelings, double p_value) {
  return std::min(labelings.smallest_p_value(), p_value);
}

/// Completes a verdict that has its p-value, its smallest one and its level. Warns if no outcome could have
/// been rejected, and so no such `finding` made.
void decide(Verdict& verdict, Log& log, std::string_view finding = "difference");

/// That of a permutation test.
Verdict make_verdict(const Labelings& labelings, double p_value, double alpha, Log& log);

}  // namespace mmdkit

#pragma once

// From draws of a statistic to a p-value and a verdict. Large statistics speak against the null hypothesis.

#include <limits>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "base/log.hpp"
#include "inference/labelings.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit {

/// The rounding error of a permuted statistic, over the sizes of its terms.
inline constexpr double relative_rounding = 64 * std::numeric_limits<double>::epsilon();
/// The tolerance that will do for any statistic of a kernel whose values lie in [0, 1].
inline constexpr double bounded_kernel_tolerance = 1e-13;

/// The one rule for ties. Each statistic states a bound on its rounding error. Two values within that
/// `tolerance` may be equal in exact arithmetic, so all from this value up count as reaching the observed
/// one.
inline double least_tie(double observed, double tolerance) { return observed - tolerance; }

/// Counts the draws that reach the observed statistic. Where the plan stops early, p is that of Besag and
/// Clifford (1991): its level is exact, and a test with nothing to find takes few draws.
class Tally {
 public:
  Tally() = default;
  Tally(const DrawPlan& plan, double statistic, double rounding)
      : observed(statistic), tolerance(rounding), most_draws(plan.count - 1), enough(plan.enough_reached) {}

  [[nodiscard]] bool wants_more() const {
    return taken < most_draws && (stopped_at == 0 || taken < fewest_draws);
  }
  /// Takes the statistic of the next draw.
  void add(double statistic);

  [[nodiscard]] double observed_statistic() const { return observed; }
  /// Leaves out the observed one.
  [[nodiscard]] Index draws() const { return taken; }
  /// The observed statistic is itself one of the draws, so p is never 0.
  [[nodiscard]] double p_value() const;
  /// The observed statistic less the mean of the draws, over their standard deviation. If they are all ties,
  /// it is 0 for one more tie, and otherwise not defined.
  [[nodiscard]] std::optional<double> z() const;

  auto fields() {
    return MMDKIT_NAMED(observed, tolerance, most_draws, enough, taken, reached, stopped_at, first, sum,
                        squares);
  }

 private:
  /// A test that has its p-value still takes so many, for the sake of z.
  static constexpr Index fewest_draws = 99;

  /// Measured from the first draw, so that the squares do not cancel; and in tolerances, so that they do not
  /// underflow.
  [[nodiscard]] double scaled(double statistic) const;

  double observed = 0.0;
  double tolerance = 0.0;
  Index most_draws = 0;
  Index enough = 0;
  Index taken = 0;
  Index reached = 0;
  Index stopped_at = 0;
  double first = 0.0;
  double sum = 0.0;
  double squares = 0.0;
};

/// A statistic under consecutive draws. Where they start at number 0, the observed one is first.
struct NullDraws {
  std::vector<double> statistics;
  /// A bound on the rounding error of the difference of two.
  double tolerance = 0.0;
  /// The count of all draws, where they were too many to keep.
  std::optional<Tally> counted;

  /// Counts as many of the draws as the plan wants.
  [[nodiscard]] Tally tally(const DrawPlan& plan) const;
  /// The fraction of all these draws, the observed one included, that reach the observed statistic.
  [[nodiscard]] double p_value() const { return tally({std::ssize(statistics)}).p_value(); }
  /// The value above which the observed statistic has p <= alpha. Empty if there are too few draws.
  [[nodiscard]] std::optional<double> threshold(double alpha) const;
  /// The draws less their mean and over their standard deviation, or all 0 if they are all ties.
  [[nodiscard]] NullDraws standardised() const;
  [[nodiscard]] std::vector<double> permuted() const { return {statistics.begin() + 1, statistics.end()}; }

  auto fields() { return MMDKIT_NAMED(statistics, tolerance); }
};

/// Throws a usage error for a level or a number of permutations out of range.
void validate(const PermutationOptions& options);

/// The one rule behind every verdict. A test that was not made, whose p-value is NaN, rejects nothing.
inline bool rejects(double p_value, double alpha) { return p_value <= alpha; }

/// The fewest permutations with which one of so many `tests` can be rejected after Bonferroni's correction.
Index permutations_needed(double alpha, Index tests = 1);

/// The verdict of a test that took all of the plan's draws. It has no `reject` if the plan could not reject.
Verdict make_verdict(const DrawPlan& plan, double p_value, double alpha);

/// Warns if no outcome could have been rejected, and so no such `finding` made.
void warn_of_floor(const Verdict& verdict, Log& log, std::string_view finding = "difference");

/// Gives a result that has its level the verdict, the threshold and the null statistics of a test that stands
/// alone, unless the plan has no draws.
template <typename Result>
void conclude(const DrawPlan& plan, const NullDraws& draws, Log& log, Result& result,
              std::string_view finding = "difference") {
  if (plan.count == 0) return;
  static_cast<Verdict&>(result) = make_verdict(plan, draws.p_value(), result.alpha);
  warn_of_floor(result, log, finding);
  if (result.reject) result.threshold = draws.threshold(result.alpha);
  result.null_statistics = draws.permuted();
}

}  // namespace mmdkit

#pragma once

#include <cmath>
#include <tuple>

#include "inference/p_value.hpp"

namespace mmdkit {

/// Besag and Clifford's (1991) sequential p-value: draws stop once enough of them have reached the observed
/// statistic. The level is exact, and a test with nothing to find takes few draws.
class SequentialTally {
 public:
  static constexpr Index enough_reached = 20;
  /// For the sake of z.
  static constexpr Index fewest_draws = 99;

  SequentialTally() = default;
  /// If the draws are all the other labelings there are, they come in no random order, and must not stop.
  SequentialTally(double observed, double tolerance, Index most_draws, bool may_stop = true)
      : observed_(observed), tolerance_(tolerance), most_draws_(most_draws), may_stop_(may_stop) {}

  [[nodiscard]] bool wants_more() const {
    return draws_ < most_draws_ && (stopped_at_ == 0 || draws_ < fewest_draws);
  }
  /// A permuted statistic. With an `enough` of 0 the draws never stop early.
  void add(double statistic, Index enough = enough_reached) {
    if (draws_++ == 0) first_ = statistic;
    if (statistic >= least_tie(observed_, tolerance_) && ++reached_ == enough && may_stop_)
      stopped_at_ = draws_;
    const double gap = scaled(statistic);
    sum_ += gap;
    squares_ += gap * gap;
  }

  [[nodiscard]] Index draws() const { return draws_; }
  [[nodiscard]] Index reached() const { return reached_; }
  [[nodiscard]] double p_value(Index enough = enough_reached) const {
    return stopped_at_ > 0 ? static_cast<double>(enough) / static_cast<double>(stopped_at_)
                           : static_cast<double>(1 + reached_) / static_cast<double>(1 + draws_);
  }
  /// The observed statistic less the mean of the draws, over their standard deviation. If they are all ties,
  /// it is 0 for one more tie, and otherwise not defined.
  [[nodiscard]] double z() const {
    const auto count = static_cast<double>(draws_);
    const double mean = sum_ / count;
    const double variance = (squares_ - sum_ * mean) / (count - 1.0);
    if (variance > 1.0) return (scaled(observed_) - mean) / std::sqrt(variance);
    return std::abs(scaled(observed_) - mean) <= 1.0 ? 0.0 : not_a_number;
  }

  auto fields() {
    return std::tie(observed_, tolerance_, most_draws_, may_stop_, draws_, reached_, stopped_at_, first_,
                    sum_, squares_);
  }

 private:
  /// From the first draw, so that the squares do not cancel; and in tolerances, so that they do not
  /// underflow.
  [[nodiscard]] double scaled(double statistic) const {
    return (statistic - first_) / std::max(tolerance_, std::numeric_limits<double>::min());
  }

  double observed_ = 0.0;
  double tolerance_ = 0.0;
  Index most_draws_ = 0;
  bool may_stop_ = true;
  Index draws_ = 0;
  Index reached_ = 0;
  Index stopped_at_ = 0;
  double first_ = 0.0;
  double sum_ = 0.0;
  double squares_ = 0.0;
};

}  // namespace mmdkit

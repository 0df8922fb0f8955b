#pragma once

#include <span>
#include <vector>

#include "analyses/kmm/kernel_problem.hpp"
#include "mmdkit/kmm.hpp"

namespace mmdkit::weighting {

/// The usual rule of thumb for a standardised mean difference, which also serves for Kolmogorov-Smirnov.
inline constexpr double good_balance = 0.1;

/// Collective. Each feature's balance before and after weighting. Every feature is sorted, and the ranks
/// divide the features among them.
std::vector<FeatureBalance> feature_balance(const Context& context, const TrainAndTest& samples,
                                            std::span<const double> weights);

/// The features that are furthest apart after weighting.
struct WorstBalance {
  explicit WorstBalance(const KmmResult& result);

  /// The feature whose means are furthest apart, unless none varies, and the one whose distributions are.
  std::optional<Index> in_mean;
  Index in_distribution = 0;
  /// The number of features whose means are further apart than `good_balance`, after weighting and before.
  Index unbalanced = 0;
  Index unbalanced_before = 0;
  /// Whether the worst mean, and the worst distribution, stay further apart than both `good_balance` and
  /// chance allow.
  bool mean_differs = false;
  bool distribution_differs = false;
};

/// Warns, with a remedy, if WorstBalance finds that a mean or a distribution differs.
void warn_of_imbalance(Log& log, const KmmResult& result,
                       const std::function<std::string(Index)>& feature_name);

}  // namespace mmdkit::weighting

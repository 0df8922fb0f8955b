#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "mmdkit/kernel.hpp"

namespace mmdkit {

/// Kernel mean matching finds weights b for the m training rows x, given n test rows x', that minimise
///
///     | sum_i b_i k(x_i, .) / m - sum_j k(x'_j, .) / n |^2 + ridge |b|^2 / m^2
///
/// subject to 0 <= b_i <= max_weight and |mean(b) - 1| <= epsilon.
struct KmmOptions {
  KernelOptions kernel;
  /// The cap on any one weight. A lower cap steadies an estimate and leaves more imbalance.
  double max_weight = 1000.0;
  /// The ridge pulls the weights together. With 0 the objective has one minimum, but the weights need not.
  double ridge = 0.1;
  double epsilon = 0.0;
  /// The solver stops once the duality gap is this fraction of objective_before. When empty, 1e-6, or 1e-4
  /// with ridge 0, or 1e-10 if further rows are to be weighted.
  std::optional<double> tolerance;
  std::int64_t max_iterations = 5000;
  /// If not 0, the kernel is replaced by its Nystrom approximation on this many pooled rows. The time is then
  /// linear in the rows, and every figure of the result, the gap included, is that of the approximation.
  std::int64_t landmarks = 0;
  std::uint64_t seed = 0;
  /// The ridge is raised until the effective sample size is at least this fraction of the training rows.
  double min_ess = 0.0;
};

/// How one feature differs between the samples, before and after weighting.
struct FeatureBalance {
  /// The training mean less the test mean, over `spread`. Empty if that is 0.
  std::optional<double> before;
  std::optional<double> after;
  /// The training variance over the test variance. Empty if the latter is 0.
  std::optional<double> variance_ratio_before;
  std::optional<double> variance_ratio_after;
  /// Kolmogorov-Smirnov: the largest gap between the two distribution functions.
  double ks_before = 0.0;
  double ks_after = 0.0;
  /// The root of the mean of the two unweighted variances.
  double spread = 0.0;
};

/// The figures named `_before` are those of equal weights.
struct KmmResult {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t d = 0;
  KernelUsed kernel;
  /// One weight for each training row. They meet the constraints even if the solver stopped short.
  std::vector<double> weights;

  double objective = 0.0;
  double objective_before = 0.0;
  /// The objective's first term: the biased MMD^2 between the weighted training rows and the test rows.
  double mmd2 = 0.0;
  double mmd2_before = 0.0;

  /// The objective is at most this far above its minimum.
  double duality_gap = 0.0;
  /// The gap with equal weights, and then after each iteration.
  std::vector<double> gap_history;
  double tolerance = 0.0;
  std::int64_t iterations = 0;
  /// Reaching the iteration limit is an outcome, not an exception.
  bool converged = false;

  /// (sum b)^2 / |b|^2
  double effective_sample_size = 0.0;
  double share_at_zero = 0.0;
  double share_at_max = 0.0;
  std::vector<FeatureBalance> balance;
  /// The ridge that was used: the one in the options, unless `min_ess` raised it.
  double ridge = 0.0;
  /// The mean squared distance of a training row from their mean, in the kernel's space.
  double kernel_variance = 0.0;
  /// One weight for each of the further rows that the command's `at` gives.
  std::vector<double> weights_at;
  /// The Lagrange multiplier of the constraint on the weights' sum, which their formula for further rows
  /// needs.
  double multiplier = 0.0;
};

}  // namespace mmdkit

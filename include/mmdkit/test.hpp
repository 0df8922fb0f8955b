#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mmdkit/kernel.hpp"

namespace mmdkit {

/// A way in which the default test looks for a difference. docs/views.md defines them.
enum class ViewKind { kernel, scales, spread, features, pairs };

/// What the two-sample test, the sweep and the comparison of many groups have in common.
struct PermutationOptions {
  /// Random relabelings behind the p-value; 0 skips the test. If there are no more, all are taken.
  std::int64_t permutations = 999;
  /// The level of the test. The interval's confidence level is 1 - alpha.
  double alpha = 0.05;
  std::uint64_t seed = 0;
  Precision precision = Precision::float64;
  /// About this many random bins of rows are permuted, at about the cost of the statistic alone; 0 permutes
  /// single rows. By default, bins are permuted above about 2,000 rows.
  std::int64_t bins = automatic_bins;
  /// If not 0, the kernel is replaced by its Nystrom approximation on this many pooled rows, which takes time
  /// in proportion to the rows. That keeps the test's level, and gives up some power.
  std::int64_t landmarks = 0;
  /// The views behind the p-value, which a sweep ignores. When empty, they are all that the data allow, or
  /// just `kernel` if the options choose another kernel, a bandwidth, a method, an estimator, a null or
  /// landmarks.
  std::vector<ViewKind> views;

  static constexpr std::int64_t automatic_bins = -1;
};

/// MMD, or one of the classical tests. docs/other-tests.md defines these, the estimators and the nulls.
enum class Method { mmd, ks, hotelling, fr_wolf, fr_smirnov, hall_tajvidi, biau_gyorfi, parzen };
/// Which estimate of MMD^2 is tested.
enum class Estimator { unbiased, biased, paired, linear };
/// Where the threshold and the p-value come from. Only `permutation` has an exact level.
enum class Null { permutation, normal, hoeffding, mcdiarmid, gamma };

struct TestOptions : PermutationOptions {
  KernelOptions kernel;
  Method method = Method::mmd;
  /// When empty, the estimator is the one that the null is made for.
  std::optional<Estimator> estimator;
  /// When empty, the null is `normal` for the linear estimator, and otherwise `permutation`.
  std::optional<Null> null;
  /// A share of the variation that is too small to matter. The result then has its `equivalence`.
  std::optional<double> margin;
};

/// The size of the difference between X and Y under one kernel.
struct Estimate {
  KernelUsed kernel;
  /// The unbiased squared MMD (Gretton et al. 2012, eq. 3), which can be negative.
  double mmd2 = 0.0;
  double mmd2_biased = 0.0;
  /// The jackknife variance of mmd2, and the interval from it. They need three rows a side, and serve
  /// when the samples differ: this is not the variance under the null hypothesis.
  std::optional<double> variance;
  std::optional<std::array<double, 2>> interval;
  /// The kernel's test statistic: mmd2, or with strata a biased contrast within them.
  double statistic = 0.0;
  /// The size to report: mmd2, or with strata or paired subjects its unbiased counterpart within them.
  std::optional<double> difference;
  /// The share of the variation that lies between the groups, were they equally large.
  std::optional<double> share;
  /// The share is at most this, at the level 1 - alpha. It needs three units a side, and no paired subjects.
  std::optional<double> share_upper;
};

/// Where the share stands against a margin: under it, over it, or neither if the data cannot tell.
struct Equivalence {
  double margin = 0.0;
  /// One-sided bounds on the share; of several kernels, on the largest share.
  double lower = 0.0;
  double upper = 0.0;
  /// If the data cannot tell, roughly how many times as many samples could.
  std::optional<double> times_needed;
  /// Whether the bandwidth is so narrow that even groups with nothing in common would be under the margin.
  bool too_narrow = false;
  /// Whether single samples can be assigned to their groups, which no small share makes up for.
  bool separable = false;

  /// Whether the groups agree better than chance allows, as after a correction, so that the bound is void.
  [[nodiscard]] bool is_too_good() const { return upper < 0.0; }
  [[nodiscard]] bool is_under() const {
    return upper <= margin && !is_too_good() && !too_narrow && !separable;
  }
  [[nodiscard]] bool is_over() const { return lower > margin; }
};

/// The outcome of a test. The optional parts are empty if it was skipped.
struct Verdict {
  /// The labelings that were compared with the observed one, and whether they were all that exist.
  std::int64_t permutations = 0;
  bool exact = false;
  std::optional<double> p_value;
  std::optional<double> smallest_p_value;
  double alpha = 0.0;
  /// Also empty if no outcome could have been rejected, so that the groups cannot be tested.
  std::optional<bool> reject;
  /// The bins of rows that traded labels, or 0 if single rows or subjects did.
  std::int64_t bins = 0;
};

/// What one view found.
struct ViewResult {
  ViewKind view = ViewKind::kernel;
  /// The kernel's bandwidth, for the views that have one.
  std::optional<double> bandwidth;
  /// The feature that differs most, or for `pairs` the two whose product does.
  std::optional<std::int64_t> feature;
  std::optional<std::int64_t> partner;
  /// The statistic less the mean of its draws, over their standard deviation.
  std::optional<double> z;
  /// The p-value as if this view had been chosen in advance.
  double p_value = 1.0;
  /// Whether X has the larger spread, feature or product.
  bool larger_in_x = false;
};

/// The sizes of a two-sample problem.
struct SampleSizes {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t d = 0;
  /// With subjects, one subject's rows in one group form a unit. Otherwise each row is one.
  std::int64_t m_units = 0;
  std::int64_t n_units = 0;
};

/// A number that only some methods have, such as Hotelling's "f_p_value".
struct Detail {
  std::string name;
  double value = 0.0;
};

/// Estimates that the method or the estimator does not make are NaN.
struct TestResult : SampleSizes, Estimate, Verdict {
  /// The statistic alone rejects above this, or for fr_wolf below. Empty if it never could.
  std::optional<double> threshold;
  /// The statistic under each labelling but the observed one.
  std::vector<double> null_statistics;
  /// For each unit, X first, the sum of its kernel values with the other units of X, and with those of Y.
  /// With two `spread` samples whose rows are the units, a rank gets only the sums of its own rows.
  std::vector<double> row_sums_x;
  std::vector<double> row_sums_y;
  std::vector<Detail> details;
  std::optional<Equivalence> equivalence;
  /// The views behind the p-value, strongest first.
  std::vector<ViewResult> views;
  /// How well single samples can be assigned to their groups, from 0.5 to 1. A test of one kernel has it only
  /// with a margin.
  std::optional<double> separability;
};

struct SweepOptions : PermutationOptions {
  std::vector<KernelKind> kernels{KernelKind::gaussian};
  /// The bandwidths, or if empty `grid` of them, from half the 1% to twice the 95% quantile of the distances.
  std::vector<double> bandwidths;
  std::int64_t grid = 10;
  int degree = KernelOptions().degree;
  double offset = KernelOptions().offset;
  Distance distance = KernelOptions().distance;
  double gamma = KernelOptions().gamma;
  /// A share too small to matter. The samples are equivalent only if every kernel's share is under it.
  std::optional<double> margin;
};

struct SweepPoint : Estimate {
  /// The p-value as if this kernel had been chosen in advance.
  std::optional<double> p_value;
  /// The p-value that stays valid after the search over all points of the sweep.
  std::optional<double> p_adjusted;
  std::vector<double> null_statistics;
  /// Whether the samples differ under this kernel, by `p_adjusted`.
  bool reject = false;
  /// Where this kernel's share stands against the margin, if there is one.
  std::optional<Equivalence> equivalence;
};

/// The verdict's p-value is the smallest adjusted one.
struct SweepResult : SampleSizes, Verdict {
  std::vector<SweepPoint> sweep;
  /// The point with the strongest evidence.
  std::optional<std::int64_t> best;
  std::optional<Equivalence> equivalence;
  /// Set only with a margin.
  std::optional<double> separability;
};

}  // namespace mmdkit

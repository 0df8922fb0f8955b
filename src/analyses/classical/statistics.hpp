#pragma once

#include "base/matrix.hpp"
#include "inference/label_statistic.hpp"

// The statistics of the classical tests; docs/other-tests.md has their formulas. None keeps its arguments,
// and none communicates: a context serves them as it does LocalWork.

namespace mmdkit::classical {

/// The squared distances of all rows, and an order of the rows that settles ties.
struct Neighbourhood {
  MatrixView squared;
  /// A place for each row. It must be blind to the labels, which the rows' own order is not: X comes first,
  /// so equal rows of X would cling together, and the test would reject too often.
  std::vector<Index> precedence;
};

/// The largest gap between the two distribution functions. O(N) for each labeling.
LabelStatistic kolmogorov_smirnov(std::span<const double> values);
/// The largest gap between the distribution functions along `order`, measured where `step_ends` is 1.
LabelStatistic largest_gap(std::vector<Index> order, std::vector<std::uint8_t> step_ends);

/// The L1 distance between the two histograms, on a grid made for `sample_size` rows a side. O(N).
LabelStatistic biau_gyorfi(MatrixView rows, Index sample_size, Log& log);

/// Friedman and Rafsky's runs, and their Smirnov statistic, on the minimum spanning tree. O(N^2), then O(N).
/// `m` is for the normal approximation, and 0 leaves that out.
LabelStatistic wolf_runs(const Neighbourhood& rows, Index m);
LabelStatistic smirnov_on_tree(const Neighbourhood& rows);

/// How far the labels of each row's nearest neighbours are from an even mix. O(N^2) for each labeling.
LabelStatistic hall_tajvidi(const Context& context, const Neighbourhood& rows);

/// T^2 for d < N - 1, in O(N d^2 + d^3) and then O(N d). `f_test` adds the F test to the details.
LabelStatistic hotelling(const Context& context, MatrixView rows, bool f_test);
/// T^2 for wider rows, with the largest eigenvalue of the pooled covariance as a ridge. O(N^3), then O(N^2).
LabelStatistic ridge_hotelling(const Context& context, MatrixView squared_distances, Index m);

}  // namespace mmdkit::classical

#pragma once

#include <span>
#include <vector>

#include "kernel/sums/line_sums.hpp"

// A column of numbers as a few weighted points that a Gaussian kernel cannot tell from it.
//
// The line is cut into intervals about two bandwidths wide. Within an interval the kernel equals its
// interpolating polynomial on 16 fixed nodes to within 2e-10, so the values there can hand their mass to
// those nodes. Intervals with no more than 16 distinct values keep them, which is what makes tails, ties and
// narrow bandwidths cheap. Widths are powers of two, so one summary serves an octave of bandwidths, and all
// columns have the same nodes.

namespace mmdkit {

/// The width of the intervals for a bandwidth: the largest power of two that is at most 2.5 sigma.
double interval_width(double sigma);

/// Rows of a sorted column that become one point, or the nodes of one interval.
struct Segment {
  Range rows;
  /// The rows' common value, or the lower edge of their interval.
  double position = 0.0;
  bool is_interval = false;

  [[nodiscard]] Index points() const { return is_interval ? moments_per_interval : 1; }
  /// A value's offset from the middle of the interval, in widths.
  [[nodiscard]] double place_of(double value, double width) const { return (value - position) / width - 0.5; }
};

std::vector<Segment> segments_of(std::span<const double> sorted, double width);

/// The positions of the segments' points, ascending.
std::vector<double> positions_of(std::span<const Segment> segments, double width);

/// The mass that weighted rows leave on each of the segments' points.
std::vector<double> masses_of(std::span<const Segment> segments, double width, std::span<const double> sorted,
                              std::span<const double> weights);

/// The summary of ascending values, whose weights sum to 1. O(rows).
PointSet summarise_sorted(std::span<const double> sorted, double width);

/// The summary of ascending values that have their own weights.
PointSet summarise_weighted(std::span<const double> sorted, std::span<const double> weights, double width);

/// Whether the values span so few intervals that all may as well be given nodes, which needs no sorting.
bool fits_few_intervals(const Extent& extent, double width);

/// The summary of values in any order that fit few intervals, whose weights sum to 1.
PointSet summarise_unsorted(std::span<const double> values, const Extent& extent, double width);

/// The weighted sum of the kernel over all pairs of a point of `a` and a point of `b`.
double line_product(const PointSet& a, const PointSet& b, double sigma);

/// The biased MMD^2 between two summaries of the width that suits sigma, to within 1e-8.
double line_mmd2(const PointSet& a, const PointSet& b, double sigma);

}  // namespace mmdkit

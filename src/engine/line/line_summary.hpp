#pragma once

#include <span>
#include <vector>

#include "kernel/line_sums.hpp"

// A column of numbers as a few weighted points that a Gaussian kernel cannot tell from it.
//
// The line is cut into cells about two bandwidths wide. Within a cell the kernel equals its interpolating
// polynomial on 16 fixed nodes to within 2e-10, so the values there can hand their mass to those nodes. Cells
// with no more than 16 distinct values keep them, which is what makes tails, ties and narrow bandwidths
// cheap. Widths are powers of two, so one summary serves an octave of bandwidths, and all columns share their
// nodes.

namespace mmdkit {

/// The largest power of two that is at most 2.5 sigma.
double cell_width(double sigma);

/// Rows of a sorted column that become one point, or the nodes of one cell.
struct Segment {
  Range rows;
  /// The rows' common value, or the lower edge of their cell.
  double position = 0.0;
  bool is_cell = false;

  [[nodiscard]] Index points() const { return is_cell ? moments_per_cell : 1; }
  /// In widths from the middle of the cell.
  [[nodiscard]] double place_of(double value, double width) const { return (value - position) / width - 0.5; }
};

std::vector<Segment> segments_of(std::span<const double> sorted, double width);

/// The positions of the segments' points, ascending.
std::vector<double> positions_of(std::span<const Segment> segments, double width);

/// The mass that weighted rows leave on each of those points.
std::vector<double> masses_of(std::span<const Segment> segments, double width, std::span<const double> sorted,
                              std::span<const double> weights);

/// Weights that sum to 1. O(rows).
PointSet summarise_sorted(std::span<const double> sorted, double width);

/// The same of rows that have their own weights.
PointSet summarise_weighted(std::span<const double> sorted, std::span<const double> weights, double width);

/// Whether the values fill so few cells that all of those may as well be given nodes, which needs no sorting.
bool fits_few_cells(const Extent& extent, double width);

/// The same summary as above for values that fit few cells, in any order.
PointSet summarise_unsorted(std::span<const double> values, const Extent& extent, double width);

/// The weighted sum of the kernel over one point of each.
double line_product(const PointSet& a, const PointSet& b, double sigma);

/// The biased MMD^2 between two summaries of the width that suits sigma, to within 1e-8.
double line_mmd2(const PointSet& a, const PointSet& b, double sigma);

}  // namespace mmdkit

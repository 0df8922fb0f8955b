#include "engine/line/line_summary.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "engine/line/nodes.hpp"
#include "kernel/sums/slice_sums.hpp"

namespace mmdkit {
namespace {

constexpr Index node_count = moments_per_interval;
using NodeValues = std::array<double, node_count>;

/// Further from 0 than this many widths, a double has no bits left for a node's offset.
constexpr double farthest_interval = 0x1p42;

double edge_below(double value, double width) { return std::floor(value / width) * width; }
double node_position(double edge, double width, Index k) { return edge + (0.5 + interval_nodes[k]) * width; }

/// Turns moments into the weights on the nodes that have them: Bjorck and Pereyra's Vandermonde solver.
void moments_to_weights(std::span<double> values) {
  constexpr Index last = node_count - 1;
  for (Index k = 0; k < last; ++k) {
    for (Index i = last; i > k; --i) values[i] -= interval_nodes[k] * values[i - 1];
  }
  for (Index k = last - 1; k >= 0; --k) {
    for (Index i = k + 1; i <= last; ++i) values[i] /= interval_nodes[i] - interval_nodes[i - k - 1];
    for (Index i = k; i < last; ++i) values[i] -= values[i + 1];
  }
}

void add_interval(PointSet& points, std::span<double> moments, double edge, double width, Index rows) {
  moments_to_weights(moments);
  for (Index k = 0; k < node_count; ++k)
    points.add(node_position(edge, width, k), moments[k] / static_cast<double>(rows));
}

/// Over one of so many slices of an interval, the kernel equals a cubic to within 1e-10.
constexpr Index slices_per_interval = 256;
/// The slices of so many intervals fit into the second-level cache.
constexpr Index most_unsorted_intervals = 64;

/// The sums of the powers of the values' distances from the interval's middle, in widths. The slices' higher
/// powers are left out.
NodeValues moments_of(std::span<const SliceSums> slices) {
  constexpr double step = 1.0 / slices_per_interval;
  NodeValues moments{};
  double middle = 0.5 * step - 0.5;
  for (SliceSums sums : slices) {
    for (double& moment : moments) {
      moment += sums[0];
      // Each term is multiplied by the distance, which is middle + step t.
      sums = {middle * sums[0] + step * sums[1], middle * sums[1] + step * sums[2],
              middle * sums[2] + step * sums[3], middle * sums[3]};
    }
    middle += step;
  }
  return moments;
}

/// The end of the leading values from `first` on that satisfy the predicate, in time logarithmic in their
/// number.
template <typename Predicate>
Index end_of_run(std::span<const double> sorted, Index first, Predicate holds) {
  Index step = 1;
  for (; first + step < std::ssize(sorted) && holds(sorted[first + step]); step *= 2) first += step;
  const std::span<const double> rest = sorted.subspan(first, std::min(step, std::ssize(sorted) - first));
  return first + (std::ranges::partition_point(rest, holds) - rest.begin());
}

}  // namespace

double interval_width(double sigma) { return std::ldexp(1.0, std::ilogb(2.5 * sigma)); }

std::vector<Segment> segments_of(std::span<const double> sorted, double width) {
  std::vector<Segment> segments;
  Index first_in_interval = 0;
  double edge = not_a_number;
  for (Index row = 0; row < std::ssize(sorted); row = segments.back().rows.end) {
    const double value = sorted[row];
    if (!(value < edge + width)) {
      edge = std::abs(value) / width < farthest_interval ? edge_below(value, width) : not_a_number;
      first_in_interval = std::ssize(segments);
    }
    if (std::ssize(segments) - first_in_interval < node_count) {
      segments.push_back({{row, end_of_run(sorted, row, [&](double x) { return x == value; })}, value});
    } else {
      const Range rows{segments[first_in_interval].rows.begin,
                       end_of_run(sorted, row, [&](double x) { return x < edge + width; })};
      segments.resize(first_in_interval);
      segments.push_back({rows, edge, true});
    }
  }
  return segments;
}

std::vector<double> positions_of(std::span<const Segment> segments, double width) {
  std::vector<double> positions;
  for (const Segment& segment : segments) {
    for (Index k = 0; k < segment.points(); ++k)
      positions.push_back(segment.is_interval ? node_position(segment.position, width, k) : segment.position);
  }
  return positions;
}

std::vector<double> masses_of(std::span<const Segment> segments, double width, std::span<const double> sorted,
                              std::span<const double> weights) {
  std::vector<double> masses;
  for (const Segment& segment : segments) {
    std::array<long double, node_count> sums{};
    for (Index row = segment.rows.begin; row < segment.rows.end; ++row) {
      const NodeValues fractions = segment.is_interval
                                       ? interval_nodes.fractions(segment.place_of(sorted[row], width))
                                       : NodeValues{1.0};
      for (Index k = 0; k < segment.points(); ++k) sums[k] += weights[row] * fractions[k];
    }
    masses.insert(masses.end(), sums.begin(), sums.begin() + segment.points());
  }
  return masses;
}

PointSet summarise_weighted(std::span<const double> sorted, std::span<const double> weights, double width) {
  const std::vector<Segment> segments = segments_of(sorted, width);
  const std::vector<double> positions = positions_of(segments, width);
  const std::vector<double> masses = masses_of(segments, width, sorted, weights);
  PointSet points(std::ssize(positions));
  for (std::size_t i = 0; i < positions.size(); ++i) points.add(positions[i], masses[i]);
  return points;
}

PointSet summarise_sorted(std::span<const double> sorted, double width) {
  const std::vector<Segment> segments = segments_of(sorted, width);
  Index size = 0;
  for (const Segment& segment : segments) size += segment.points();
  PointSet points(size);
  for (const Segment& segment : segments) {
    if (segment.is_interval) {
      NodeValues moments{};
      add_interval_moments(sorted.subspan(segment.rows.begin, segment.rows.size()), segment.position, width,
                           moments);
      add_interval(points, moments, segment.position, width, std::ssize(sorted));
    } else {
      points.add(segment.position,
                 static_cast<double>(segment.rows.size()) / static_cast<double>(sorted.size()));
    }
  }
  return points;
}

bool fits_few_intervals(const Extent& extent, double width) {
  const double intervals = (extent.high - extent.low) / width + 2.0;
  return intervals <= static_cast<double>(
                          std::min(most_unsorted_intervals, extent.count / (4 * slices_per_interval))) &&
         std::max(-extent.low, extent.high) / width < farthest_interval;
}

PointSet summarise_unsorted(std::span<const double> values, const Extent& extent, double width) {
  const double origin = edge_below(extent.low, width);
  const auto intervals = static_cast<Index>((edge_below(extent.high, width) - origin) / width) + 1;
  std::vector<SliceSums> slices(intervals * slices_per_interval);
  add_slice_sums(values, origin, width / slices_per_interval, slices);
  PointSet points(intervals * node_count);
  for (Index interval = 0; interval < intervals; ++interval) {
    NodeValues moments =
        moments_of(std::span(slices).subspan(interval * slices_per_interval, slices_per_interval));
    if (moments[0] > 0.0)
      add_interval(points, moments, origin + static_cast<double>(interval) * width, width, extent.count);
  }
  return points;
}

double line_product(const PointSet& a, const PointSet& b, double sigma) {
  std::vector<double> sums(b.size());
  gauss_sums(a, sigma, b.positions(), sums);
  return std::inner_product(sums.begin(), sums.end(), b.weights().begin(), 0.0);
}

double line_mmd2(const PointSet& a, const PointSet& b, double sigma) {
  PointSet difference(a.size() + b.size());
  for (Index i = 0, j = 0; i < a.size() || j < b.size();) {
    const double x = i < a.size() ? a.positions()[i] : HUGE_VAL;
    const double y = j < b.size() ? b.positions()[j] : HUGE_VAL;
    const double added = x <= y ? a.weights()[i++] : 0.0;
    const double removed = y <= x ? b.weights()[j++] : 0.0;
    difference.add(std::min(x, y), added - removed);
  }
  return std::max(gauss_form(difference, sigma), 0.0);
}

}  // namespace mmdkit

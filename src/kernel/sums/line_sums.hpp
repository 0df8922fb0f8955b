#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "base/index.hpp"

// Vector loops for samples of one feature.

namespace mmdkit {

struct Extent {
  Index count = 0;
  double low = 0.0;
  double high = 0.0;
};

/// The count and the extremes of the values that are not NaN.
Extent extent_of(std::span<const double> values);

/// Sorts the values in ascending order. They must be finite.
void sort_numbers(std::span<double> values);

inline constexpr Index moments_per_interval = 16;

/// Adds t^k to moments[k] for each value in the interval that starts at `edge`, where t is the value's
/// distance from the interval's middle, in widths.
void add_interval_moments(std::span<const double> values, double edge, double width,
                          std::span<double> moments);

/// Weighted points on a line, in ascending order.
class PointSet {
 public:
  explicit PointSet(Index capacity = 0) : positions_(capacity + padding), weights_(capacity + padding) {}

  /// Appends a point. Its position must lie above all earlier ones, and the capacity must suffice.
  void add(double position, double weight) {
    positions_[size_] = position;
    weights_[size_++] = weight;
  }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::span<const double> positions() const { return std::span(positions_).first(size_); }
  [[nodiscard]] std::span<const double> weights() const { return std::span(weights_).first(size_); }

  auto fields() { return std::tie(size_, positions_, weights_); }

 private:
  /// Points of no weight follow the last one, so that loops can run on in whole vectors.
  static constexpr Index padding = 16;

  Index size_ = 0;
  std::vector<double> positions_;
  std::vector<double> weights_;
};

/// Points more than this many bandwidths apart are not paired: their kernel value is below 6e-12.
inline constexpr double gauss_reach = 7.2;

/// The sum of w_i w_j exp(-(x_i - x_j)^2 / (2 sigma^2)) over all i and j.
double gauss_form(const PointSet& points, double sigma);

/// The sum of w_j exp(-(x_j - y)^2 / (2 sigma^2)) over j, for each of the ascending targets y.
void gauss_sums(const PointSet& points, double sigma, std::span<const double> targets,
                std::span<double> sums);

}  // namespace mmdkit

#pragma once

#include <span>
#include <vector>

#include "base/exact_sum.hpp"
#include "base/index.hpp"

namespace mmdkit::weighting {

/// One number for each row. Every rank holds it whole, and computes with it in the same order.
using RowVector = std::vector<double>;

double dot(std::span<const double> a, std::span<const double> b);
/// a + factor b
RowVector add_scaled(std::span<const double> a, double factor, std::span<const double> b);
/// a + fraction (b - a)
RowVector blend(std::span<const double> a, std::span<const double> b, double fraction);

/// The points within finite bounds whose sum lies in an interval. The set must not be empty.
struct FeasibleSet {
  RowVector lower;
  RowVector upper;
  double least_sum = 0.0;
  double most_sum = 0.0;

  [[nodiscard]] Index size() const { return std::ssize(lower); }
  [[nodiscard]] bool is_free(Index i, double value) const { return lower[i] < value && value < upper[i]; }

  /// The nearest point, which is values - shift, clamped to the bounds.
  struct Projection {
    RowVector point;
    double shift = 0.0;
  };
  /// Projects `values` on the set by a few O(size) steps of Newton's method, from a guess of the shift.
  [[nodiscard]] Projection project(std::span<const double> values, double guess = 0.0) const;

  /// The duality gap at x of a convex quadratic F, with F(x + d) >= F(x) + 2 gradient.d + ridge |d|^2.
  struct Gap {
    /// F(x) is at most this far above the minimum over the set.
    double bound = 0.0;
    /// The Lagrange multiplier of the constraint on the sum. At the minimum, gradient + multiplier is 0 for
    /// every free variable.
    double multiplier = 0.0;
  };
  /// Finds the gap by minimising 2 gradient.d + ridge |d|^2 through its Lagrangian dual. Any multiplier gives
  /// a valid bound, so an imprecise one can only make the gap larger.
  [[nodiscard]] Gap gap(std::span<const double> point, std::span<const double> gradient, double ridge) const;
};

}  // namespace mmdkit::weighting

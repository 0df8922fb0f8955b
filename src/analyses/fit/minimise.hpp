#pragma once

#include <functional>
#include <span>
#include <vector>

namespace mmdkit::fit {

/// A function that returns its value at a point, and sets its gradient there.
using Objective = std::function<double(std::span<const double> point, std::span<double> gradient)>;

struct Minimum {
  std::vector<double> point;
  double value = 0.0;
  /// The gradient vanished, or is too small for any step to lower the value by more than rounding.
  bool converged = false;
};

/// The local minimum near `start`, by BFGS, of a smooth function whose values and coordinates are of order 1.
Minimum minimise(const Objective& objective, std::vector<double> start);

/// An Objective for `value` whose gradient comes from central differences.
Objective with_differences(std::function<double(std::span<const double>)> value);

}  // namespace mmdkit::fit

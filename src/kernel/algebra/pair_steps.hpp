#pragma once

#include <span>

#include "base/matrix.hpp"

namespace mmdkit {

inline constexpr Index pair_problem_step = 16;

/// A convex quadratic in variables that have bounds and a fixed sum. Its size is a multiple of
/// pair_problem_step; variables whose two bounds are equal pad it.
struct PairProblem {
  /// The Hessian is symmetric. The gradient changes by the Hessian times the change of the values.
  MatrixView hessian;
  std::span<const double> lower;
  std::span<const double> upper;
  std::span<double> values;
  std::span<double> gradient;
};

/// Sequential minimal optimisation: each step moves weight from one variable to another, as far as pays. The
/// receiver has the least gradient, and the giver promises the largest gain (second-order selection).
///
/// The violation is the largest gradient of a variable that can fall, less the least of one that can rise.
/// The steps stop once it is `reduction` times what it was at first, or after `max_steps` steps of O(size)
/// each.
void take_pair_steps(const PairProblem& problem, double reduction, Index max_steps);

}  // namespace mmdkit

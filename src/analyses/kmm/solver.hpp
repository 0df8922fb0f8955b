#pragma once

#include <string>

#include "analyses/kmm/working_set.hpp"

namespace mmdkit::weighting {

/// Minimise x'(K + ridge I) x - 2 linear.x over a feasible set.
struct QuadraticProgram {
  KernelMatrix& matrix;
  /// Features whose products do not exceed K. They only set the speed, which grows as they near it.
  FeatureBlocks& features;
  /// K times ones, from which the solver judges how near the features come to K.
  const KernelMatrix::Product& row_sums;
  double ridge = 0.0;
  RowVector linear;
  FeasibleSet set;
};

struct SolverRules {
  /// The key in the journal.
  std::string name;
  double enough_gap = 0.0;
  Index max_iterations = 0;
};

struct Solution : Iterate {
  /// The Lagrange multiplier of the constraint on the sum.
  double multiplier = 0.0;
  /// The duality gap at the start, and after each iteration.
  std::vector<double> gaps;
  bool converged = false;
};

/// Collective. Accelerated gradient projection from the feasible point whose entries are all `start`, until
/// the duality gap is small enough. An iteration takes one product with K. That may be rough, but the
/// last gradient and gap are exact.
///
/// Steps are projected in the metric of the features, which leaves only the part of K that they miss to
/// limit the step. When that is slow and few variables are free, steps on a working set take over for as
/// long as they do well. The objective never rises.
Solution minimise(const Context& context, const QuadraticProgram& program, double start,
                  const SolverRules& rules);

/// How many landmarks make a good metric for a kernel matrix of this many rows and features.
Index metric_landmarks(Index rows, Index features);

/// Collective. The memory that `minimise` takes beside the matrix and the features.
Index solver_bytes(const Context& context, Index rows, Index landmarks, bool working_sets);

}  // namespace mmdkit::weighting

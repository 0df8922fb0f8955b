#pragma once

#include <tuple>

#include "analyses/kmm/kernel_matrix.hpp"

namespace mmdkit::weighting {

/// The most rows in a working set. Every rank holds their kernel matrix.
inline constexpr Index working_set_rows = 1535;

/// Where a solver stands. `gradient` is half that of its objective.
struct Iterate {
  RowVector point;
  RowVector gradient;

  auto fields() { return MMDKIT_NAMED(point, gradient); }
};

/// Collective. A better feasible point for the quadratic with the matrix K + ridge I. It differs in the rows
/// that are free, and in those at a bound that violate the optimality conditions most. Two-weight steps solve
/// that smaller problem until its worst violation has fallen to `reduction` times what it was.
RowVector improve_working_set(const Context& context, KernelMatrix& matrix, double ridge,
                              const FeasibleSet& set, const Iterate& now, double reduction);

/// Bytes of the kernel matrix of a working set, for a problem of `rows` variables.
Index working_set_bytes(Index rows);

}  // namespace mmdkit::weighting

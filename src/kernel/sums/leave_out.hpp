#pragma once

#include <span>

#include "kernel/kernel.hpp"
#include "kernel/tile.hpp"

namespace mmdkit {

/// For each feature f, sums[f] = sum_ij C_ij k(r_ij^2 - (a_fi - b_fj)^2): a weighted sum of the kernel as it
/// would be without that feature.
///
/// `squared` holds r^2 and `coefficients` C, both as side x side aligned doubles. C is zero, and r^2 finite,
/// wherever there is no pair. `a` and `b` hold `side` values for each feature, of the tile's rows and
/// columns.
void sum_without_each_feature(const Kernel& kernel, const Tile& squared, const double* coefficients,
                              const double* a, const double* b, std::span<double> sums);

}  // namespace mmdkit

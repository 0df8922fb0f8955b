#pragma once

#include <span>

#include "analyses/match/evidence/pair_test.hpp"

namespace mmdkit {

/// The permutation test between two samples of numbers, in any order, under the Gaussian kernel. Each
/// labeling is summarised on the pooled sample's cells, so it costs O(rows), not O(rows^2).
std::optional<double> line_p_value(std::span<const double> a, std::span<const double> b, double sigma,
                                   const PermutationOptions& options);

}  // namespace mmdkit

#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace mmdkit::matching {

inline constexpr Index unassigned = -1;

/// For each row its column, such that no column is taken twice, the shorter side is used up, and the total
/// of the finite costs is least. The Hungarian method by shortest augmenting paths: O(r^2 c) at worst for
/// r <= c.
std::vector<Index> cheapest_assignment(MatrixView costs);

}  // namespace mmdkit::matching

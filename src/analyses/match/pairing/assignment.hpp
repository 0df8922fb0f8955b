#pragma once

#include <vector>

#include "base/matrix.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

inline constexpr Index unassigned = -1;

/// For each row its column, such that no column is taken twice, the shorter side is used up, and the total
/// of the finite costs is least. The Hungarian method by shortest augmenting paths: O(r^2 c) at worst for
/// r <= c. It hears the context's cancel, as LocalWork does.
std::vector<Index> cheapest_assignment(MatrixView costs, const Context& context = {});

}  // namespace mmdkit::matching

#pragma once

#include "analyses/match/summaries/bag.hpp"
#include "data/sources/graph_set.hpp"

namespace mmdkit {

/// A refinement replaces each node's label by that label together with the multiset of its neighbours'
/// labels (Shervashidze et al. 2011). The vector counts the labels after 1, 2 and 3 refinements, each round
/// scaled to length 1 / sqrt(3), so that dot products are the mean of three normalised kernels. O(edges).
SparseVector subtree_vector(const Graph& graph);

}  // namespace mmdkit

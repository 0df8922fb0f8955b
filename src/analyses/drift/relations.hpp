#pragma once

#include "analyses/drift/drift.hpp"

namespace mmdkit::drift {

/// Collective. The pairs of columns whose correlation differs between two joint samples, the clearest first.
///
/// It is the view `pairs` with each feature standardised within its table, so that a change in one column
/// alone is none in its relations. A pair's p-value is against the largest statistic of all pairs under each
/// labeling (Westfall and Young). At most 128 features take part: every column's first, then its second
/// level, and so on.
std::vector<Relation> find_relations(const Context& context, const ColumnTable& a, const ColumnTable& b,
                                     std::span<const Match> pairs, const PermutationOptions& options);

}  // namespace mmdkit::drift

#pragma once

#include "data/cohort/cohort.hpp"
#include "data/columns/column.hpp"
#include "data/sources/graph_set.hpp"
#include "parallel/context.hpp"

// The three kinds of matching. Each is collective, and leaves its warnings in the context's log.

namespace mmdkit::matching {

/// Matches the columns of two tables, whose cells it rearranges.
MatchResult match_columns(const Context& context, ColumnTable a, ColumnTable b, const MatchOptions& options);
MemoryPlan match_memory(const Context& context, const ColumnTable& a, const ColumnTable& b,
                        const MatchOptions& options);

/// Matches the groups of rows that `cohort.labels` forms within each of the cohort's two samples.
MatchResult match_row_groups(const Context& context, const Cohort& cohort, const MatchOptions& options);
MemoryPlan match_memory(const Context& context, const Cohort& cohort, const MatchOptions& options);

/// Matches classes of graphs by the mean of the normalised Weisfeiler-Lehman kernels of 1 to 3 refinements.
MatchResult match_graph_classes(const Context& context, const GraphSet& a, const GraphSet& b,
                                const MatchOptions& options);
MemoryPlan match_memory(const GraphSet& a, const GraphSet& b);

}  // namespace mmdkit::matching

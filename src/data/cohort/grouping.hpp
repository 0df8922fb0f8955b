#pragma once

#include "base/log.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"

namespace mmdkit {

/// Stands between the names of crossed columns, and between their levels.
inline constexpr std::string_view crossing_mark = " × ";

/// A level for each combination that occurs.
Factor crossed(const Factor& first, const Factor& second);

/// Keeps `count` rows of each of the pool's subjects in each group, drawn by the seed.
void keep_replicates(Log& log, Pool& pool, Index count, std::uint64_t seed);

/// The columns that --strata names.
std::vector<std::string> strata_columns(const CohortRequest& request);

/// Throws a usage error unless the inputs and options can give the grouping that is asked for. Reads nothing.
void check_grouping(const CohortRequest& request);

/// The columns that the request gives a role, and which therefore are metadata. For a condition with several
/// equals signs, all that it could mean.
std::vector<std::string> columns_with_roles(const CohortRequest& request);

/// Applies --where, sets the groups and the other factors, drops the rows that lack one, applies
/// --replicates, and sorts by group.
void group_rows(Log& log, Pool& pool, const CohortRequest& request);

}  // namespace mmdkit

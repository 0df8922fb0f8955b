#pragma once

#include "base/log.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"

namespace mmdkit {

/// Stands between the names of crossed columns, and between their levels.
inline constexpr std::string_view crossing_mark = " × ";

/// Those that --strata names.
std::vector<std::string> strata_columns(const CohortRequest& request);

/// Throws a usage error unless the inputs and options can give the grouping that is asked for. Reads nothing.
void check_grouping(const CohortRequest& request);

/// The columns that the request gives a role, and which therefore are metadata. For a condition with several
/// equals signs, all that it could mean.
std::vector<std::string> columns_with_roles(const CohortRequest& request);

/// A metadata column of all inputs, for the rows in use. Levels are in order of appearance. Missing words
/// such as NA have no level, unless they are among `real_levels`. `option` is the one that named the column.
Factor read_factor(const Pool& pool, const CohortRequest& request, std::string_view option,
                   const std::string& column, std::span<const std::string> real_levels = {});

/// Applies --where, sets the groups and the other factors, drops the rows that lack one, applies
/// --replicates, and sorts by group.
void group_rows(Log& log, Pool& pool, const CohortRequest& request);

}  // namespace mmdkit

#pragma once

#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"

// Columns of metadata as categories. NA and null may be levels (North America, a null mutant) as well as
// gaps.

namespace mmdkit {

/// Whether a cell of the column is a level, and not missing.
bool is_level(const CellColumn& column, std::string_view cell, const ReadOptions& options);

/// The factor of the rows in use, from one column of each input; the rows of a null column have no level.
/// Levels are in order of appearance. Missing words such as NA have none, unless they are among
/// `real_levels`.
Factor pooled_factor(const Pool& pool, const std::string& name, std::span<const CellColumn* const> columns,
                     const ReadOptions& options, std::span<const std::string> real_levels = {});

/// A level without its letter case, its width and a final full stop.
std::string folded_level(std::string_view level);

/// Joins the levels that are the same when folded, under their first spelling.
Factor in_any_case(Factor factor);

/// The pooled factor of the column that an option names. Throws a usage error if an input lacks it.
Factor read_factor(const Pool& pool, const CohortRequest& request, std::string_view option,
                   const std::string& column, std::span<const std::string> real_levels = {});

/// Which words left rows of the pool without a level, and how to keep them: the end of a warning. Empty if
/// no word did that could be a level.
std::string missing_levels_advice(const Pool& pool, const Factor& factor);

}  // namespace mmdkit

#pragma once

#include "data/cohort/pool.hpp"
#include "data/sources/read_options.hpp"

// NA and null may be levels (North America, a null mutant) as well as gaps.

namespace mmdkit {

/// Whether a cell of the column is a level, and not missing.
bool is_level(const TextColumn& column, std::string_view cell, const ReadOptions& options);

/// Which words left rows of the pool without a level, and how to keep them: the end of a warning. Empty if
/// no word did that could be a level.
std::string missing_levels_advice(const Pool& pool, const Factor& factor);

}  // namespace mmdkit

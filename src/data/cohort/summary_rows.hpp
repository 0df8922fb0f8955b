#pragma once

#include "data/cohort/pool.hpp"
#include "data/sources/read_options.hpp"
#include "parallel/context.hpp"

// The rows that people add at the foot of a table, such as Total, or Mean and SD. They are known by their
// names, and by one of them holding the sums or the means of the rows above. A last row that has only such a
// name gets a warning, and under --as-is that is all.

namespace mmdkit {

inline constexpr const char* summary_rows_reason = "a summary of the other rows";

/// Collective. Removes such rows from what was read of a file, whether they stand for samples or for
/// features. A caller's data keep their length, since results are aligned with them, and get `summary_rows`.
void drop_summary_rows(const Context& context, Dataset& input, const ReadOptions& options);

/// Leaves out the `summary_rows` of all inputs.
void leave_out_summary_rows(Pool& pool);

}  // namespace mmdkit

#pragma once

#include "data/columns/column.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

/// Up to 2,000 seeded rows of the table. `side` is 0 for A and 1 for B.
ColumnTable joint_sample(const ColumnTable& table, std::uint64_t seed, int side);

/// Collective. The default two-sample test on the matched columns of two joint samples: numbers and dates as
/// pooled mid-ranks / N with 1/2 for a missing cell, categories as 0/1 columns. A match's units and recoding
/// are applied. There is no test if only text was matched.
std::optional<JointTest> joint_test(const Context& context, const ColumnTable& a, const ColumnTable& b,
                                    std::vector<Match> matches, const PermutationOptions& options);

/// Collective. The most memory that the joint samples of two whole tables and their test need.
Index joint_bytes(const Context& context, const ColumnTable& a, const ColumnTable& b,
                  const PermutationOptions& options);

}  // namespace mmdkit::matching

#pragma once

#include "data/columns/column.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

/// One matched pair over the rows of A and then of B: ranks, or the codes of some levels.
struct JointColumn {
  /// Mid-ranks / N, with 1/2 for a missing cell.
  std::vector<double> ranks;
  /// Each row's position in `levels`, or -1. The levels have A's spelling, and the commonest comes first.
  std::vector<Index> codes;
  std::vector<std::string> levels;

  /// The number of features that it gives, and one of those in a row.
  [[nodiscard]] Index width() const { return ranks.empty() ? std::ssize(levels) : 1; }
  [[nodiscard]] double value(Index row, Index feature) const {
    return ranks.empty() ? static_cast<double>(codes[row] == feature) : ranks[row];
  }
};

/// Applies the match's units or recoding, and keeps at most so many levels, none of which is doubtful.
JointColumn pool_columns(const Column& a, const Column& b, const Match& match, Index most_levels);

/// Up to 2,000 seeded rows of the table. `side` is 0 for A and 1 for B.
ColumnTable joint_sample(const ColumnTable& table, std::uint64_t seed, int side);

/// Collective. The default two-sample test on the matched columns of two joint samples, pooled. There is no
/// test if only text was matched.
std::optional<JointTest> joint_test(const Context& context, const ColumnTable& a, const ColumnTable& b,
                                    std::vector<Match> matches, const PermutationOptions& options);

}  // namespace mmdkit::matching

#include "commands/common/compared_rows.hpp"

namespace mmdkit {

ComparedRows::ComparedRows(const Cohort& cohort) {
  for (Index row = 0; row < cohort.rows(); ++row) {
    const Index stratum = cohort.strata.empty() ? 0 : cohort.strata.codes[row];
    for (const Index group : {Index{-1}, cohort.groups.codes[row]}) {
      ++counts_[{-1, group}][stratum];
      if (!cohort.parts.empty()) ++counts_[{cohort.parts.codes[row], group}][stratum];
    }
  }
}

std::array<Index, 2> ComparedRows::of(Index a, Index b, Index part) const {
  std::array<Index, 2> rows{};
  const auto of_a = counts_.find({part, a});
  const auto of_b = counts_.find({part, std::max<Index>(b, -1)});
  if (of_a == counts_.end() || of_b == counts_.end()) return rows;
  for (const auto& [stratum, own] : of_a->second) {
    const auto found = of_b->second.find(stratum);
    const Index others = found == of_b->second.end() ? 0 : found->second - (b < 0 ? own : 0);
    if (others > 0) rows = {rows[0] + own, rows[1] + others};
  }
  return rows;
}

}  // namespace mmdkit

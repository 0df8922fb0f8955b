#pragma once

#include <array>
#include <map>

#include "data/cohort/cohort.hpp"

namespace mmdkit {

/// Counts the rows that inform a test of two groups: those in strata that hold both.
class ComparedRows {
 public:
  explicit ComparedRows(const Cohort& cohort);

  /// The rows of the groups `a` and `b`. A negative `b` stands for all groups but `a`, and a negative `part`
  /// for all rows.
  [[nodiscard]] std::array<Index, 2> of(Index a, Index b, Index part = -1) const;

 private:
  /// The number of rows in each stratum, by part and group. The number -1 stands for all of either.
  std::map<std::pair<Index, Index>, std::map<Index, Index>> counts_;
};

}  // namespace mmdkit

#pragma once

#include "analyses/drift/column_drift.hpp"

namespace mmdkit::drift {

/// The bytes for each row of a table, to hold its place in the shuffle.
inline constexpr Index shuffle_bytes = 8;

/// The table that others are compared with. It must outlive this object.
class Reference {
 public:
  /// Collective. With `keeps_samples`, each column is shuffled and sorted once for all comparisons, which
  /// takes twice the table's memory.
  Reference(const Context& context, const ColumnTable& table, std::uint64_t seed, bool keeps_samples);

  /// Collective. The comparison with a table, as one of so many that divide the level equally.
  [[nodiscard]] DriftResult compare(const Context& context, const ColumnTable& b, const DriftOptions& options,
                                    Index comparisons) const;

 private:
  std::vector<ColumnDrift> compare_columns(const Context& context, const ColumnTable& b,
                                           std::span<const Match> pairs, const DriftOptions& options,
                                           Index& draws) const;

  const ColumnTable& table_;
  std::vector<Index> order_;
  std::vector<ColumnSample> samples_;
};

/// The memory that a thread takes to compare one column of two tables.
Index column_test_bytes(Index rows);
/// The most permutations of the joint test, for a comparison at this level.
Index joint_permutations(double alpha);

}  // namespace mmdkit::drift

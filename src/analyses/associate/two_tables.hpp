#pragma once

// Whether two tables of the same samples go together: HSIC, and under the linear kernel the RV coefficient.
// R = M K M and L = M K2 M are the two kernels, once M has taken out the strata and all terms. The test takes
// them U-centred: with many features, their diagonals would otherwise drown the rest.

#include "analyses/associate/associate.hpp"

namespace mmdkit::associate {

/// Two tables whose rows are the same samples in the same order.
struct TwoTables {
  std::array<SourcePointer, 2> rows;
  /// The second table's kernel. That of the first is among the options.
  KernelOptions kernel;
  /// What both are adjusted for. Each row must be one of its units.
  const TermModel& model;
  /// Each row's subject, whose rows share a sign.
  Classes subjects;
};

struct TableEffect : NullVerdict {
  std::array<Kernel, 2> kernels;
  /// How the variation among the rows of the first table divides.
  Partition partition;
  /// trace(L R) / N^2
  double hsic = 0.0;
  /// trace(L R) over the root of trace(L L) trace(R R), which is biased upward.
  double correlation = 0.0;
  /// The same of the U-centred kernels, which is about 0 for unrelated tables.
  double correlation_adjusted = 0.0;
};

/// Collective. Takes a pass over each table, and then one over both. Permutations take that last one each.
TableEffect associate_tables(const Context& context, const TwoTables& tables,
                             const AssociateOptions& options);
/// Collective. The memory that it takes beside the rows.
Index two_table_bytes(const Context& context, const TwoTables& tables, const AssociateOptions& options);

}  // namespace mmdkit::associate

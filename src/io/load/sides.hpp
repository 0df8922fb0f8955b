#pragma once

#include "data/cohort/cohort_request.hpp"
#include "data/columns/column.hpp"
#include "data/sources/graph_set.hpp"
#include "io/columns/read_columns.hpp"
#include "mmdkit/value.hpp"
#include "parallel/context.hpp"

// The two sides of a matching or of a search for drift, from two inputs or from one that is divided.

namespace mmdkit {

template <typename Side>
struct Sides {
  Side a;
  Side b;
  /// The value of the result's key `inputs`.
  Value::List inputs;
};

/// A table for each of the request's groups, in their order.
struct GroupTables {
  std::vector<ColumnTable> tables;
  Value::List inputs;
};
GroupTables load_group_tables(const Context& context, const CohortRequest& request,
                              const TableExtras& extras);

inline Sides<ColumnTable> load_tables(const Context& context, const CohortRequest& request,
                                      const TableExtras& extras = {}) {
  GroupTables loaded = load_group_tables(context, request, extras);
  return {std::move(loaded.tables[0]), std::move(loaded.tables[1]), std::move(loaded.inputs)};
}

/// Not collective. Whether an input is a folder other than a 10x one, the one kind of input that holds
/// graphs.
bool names_graph_folder(const CohortRequest& request);

/// A split takes the same fraction of every class.
Sides<GraphSet> load_graphs(const Context& context, const CohortRequest& request);

}  // namespace mmdkit

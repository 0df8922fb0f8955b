#pragma once

#include <string>
#include <vector>

#include "data/sources/row_source.hpp"
#include "io/array/stored_array.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// A compressed sparse matrix. Its lines are the rows of CSR, or the columns of CSC.
struct SparseLines {
  std::string name;
  Index line_length = 0;
  /// Line i has the entries starts[i], ..., starts[i + 1] - 1, in any order. Entries at one position add up.
  std::vector<Index> starts;
  ArrayPointer positions;
  ArrayPointer values;
};

/// The lines, or if `transposed` the positions along them, as samples. Throws for indices that do not
/// fit the shape.
///
/// Lines are read when they are asked for. To transpose, the entries are sorted at once, in as many passes
/// as the memory requires, into a scratch file of 8 or 16 bytes for each entry. Lines in chunks move to such
/// a file too, if they are asked for in a scattered order. Neither function communicates.
SourcePointer sparse_source(const Context& context, SparseLines matrix, bool transposed);

/// A source of entries in any order, which are sorted as sparse_source sorts them. Each row of `entries`
/// holds a sample, a feature and a value, and the caller has checked that the first two fit the shape.
SourcePointer coordinate_source(const Context& context, const std::string& name, Index samples,
                                Index features, const StoredArray& entries);

}  // namespace mmdkit

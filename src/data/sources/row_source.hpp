#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/matrix.hpp"
#include "base/packed_indices.hpp"
#include "parallel/communicator.hpp"

namespace mmdkit {

/// What RowSource's functions of these names return.
struct SourceShape {
  Index rows = 0;
  Index columns = 0;
  Index held_bytes = 0;
  bool root_only = false;
};

/// A table of numbers with one sample in each row, wherever it is kept. Every rank knows its shape.
class RowSource {
 public:
  virtual ~RowSource() = default;

  [[nodiscard]] virtual Index rows() const = 0;
  [[nodiscard]] virtual Index columns() const = 0;

  /// Copies some columns of the listed rows, which may come in any order, to `out`. It does not communicate,
  /// and may throw. Only the main thread may call it, unless the values are in memory.
  virtual void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const = 0;

  /// True if only the root rank can read, as when it parsed text. fetch_rows serves the others.
  [[nodiscard]] virtual bool root_only() const { return false; }
  /// The memory that the source keeps occupied on the root, and the same figure on all ranks.
  [[nodiscard]] virtual Index held_bytes() const { return 0; }

  [[nodiscard]] SourceShape shape() const { return {rows(), columns(), held_bytes(), root_only()}; }
};

using SourcePointer = std::shared_ptr<const RowSource>;
using RowList = std::span<const Index>;

/// The source that `read` reads. It is not called for no rows or no columns.
SourcePointer make_source(const SourceShape& shape,
                          std::function<void(RowList, Range, MutableMatrixView)> read);

/// Values that the caller keeps alive, on every rank.
SourcePointer view_source(MatrixView values);
/// Values that every rank has a copy of.
SourcePointer matrix_source(Matrix values);
/// Collective. The root's values; the other ranks pass an empty matrix.
SourcePointer root_source(const Communicator& comm, Matrix values);
/// The listed rows of a source, in the order of the list.
SourcePointer select_rows(SourcePointer source, PackedIndices row_list);
/// Sources of one width, one under the other.
SourcePointer stack_rows(std::vector<SourcePointer> parts);

/// Collective. Like RowSource::read for any source, with a list of its own on each rank. An error on one
/// rank is thrown on all.
void fetch_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list,
                Range column_range, MutableMatrixView out);
/// Collective. The same for whole rows, in a new matrix.
Matrix fetch_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list);

}  // namespace mmdkit

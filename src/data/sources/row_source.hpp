#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/matrix.hpp"
#include "base/packed_indices.hpp"
#include "parallel/communicator.hpp"

namespace mmdkit {

/// The size of a source, and where its values are kept.
struct SourceShape {
  Index rows = 0;
  Index columns = 0;
  /// The memory that the source keeps occupied on the root, and the same figure on all ranks.
  Index held_bytes = 0;
  /// True if only the root rank can read, as when it parsed text. fetch_rows serves the others.
  bool root_only = false;
};

struct Context;
struct SparseRows;
using RowList = std::span<const Index>;
using DenseReader = std::function<void(RowList, Range, MutableMatrixView)>;
/// Adds the listed rows, whole, after those that are there. The rules of RowSource::read apply.
using SparseReader = std::function<void(RowList, SparseRows&)>;

/// Who may read a source. Values in memory or in a plain file suit any threads; HDF5 and caches do not.
enum class Readers { main_thread, any_threads };

/// A table of numbers with one sample in each row, wherever it is kept. Every rank knows its shape.
class RowSource {
 public:
  RowSource(const SourceShape& shape, DenseReader dense, Readers readers, SparseReader sparse = {})
      : shape_(shape), dense_(std::move(dense)), readers_(readers), sparse_(std::move(sparse)) {}

  [[nodiscard]] SourceShape shape() const { return shape_; }
  [[nodiscard]] Index rows() const { return shape_.rows; }
  [[nodiscard]] Index columns() const { return shape_.columns; }
  [[nodiscard]] bool root_only() const { return shape_.root_only; }
  [[nodiscard]] Index held_bytes() const { return shape_.held_bytes; }
  [[nodiscard]] Readers readers() const { return readers_; }

  /// Copies some columns of the listed rows, which may come in any order, to `out`. It does not communicate,
  /// and may throw.
  void read(RowList row_list, Range column_range, MutableMatrixView out) const {
    if (!row_list.empty() && !column_range.empty()) dense_(row_list, column_range, out);
  }
  /// The reader is empty unless the source is stored without its zeros.
  [[nodiscard]] const SparseReader& sparse_reader() const { return sparse_; }

 private:
  SourceShape shape_;
  DenseReader dense_;
  Readers readers_;
  SparseReader sparse_;
};

using SourcePointer = std::shared_ptr<const RowSource>;

/// The source that `read` reads. It is not called for no rows or no columns.
SourcePointer make_source(const SourceShape& shape, DenseReader read, Readers readers = Readers::main_thread);

/// Consecutive runs of at most `step` that cover a range.
std::vector<Range> runs_of(Range range, Index step);
/// This rank's part of `count` pieces of work on a source: all of them on the root, if no other can read.
Range own_part(const Communicator& comm, const RowSource& source, Index count);

/// How many threads should read a source at once, if each takes so much memory of its own.
int reading_threads(const Context& context, const RowSource& source, Index bytes_each);

/// Values that the caller keeps alive, on every rank.
SourcePointer view_source(MatrixView values);
/// Values that every rank has a copy of.
SourcePointer matrix_source(Matrix values);
/// The listed rows of a source, in the order of the list.
SourcePointer select_rows(SourcePointer source, PackedIndices row_list);
/// Sources of one width, one under the other.
SourcePointer stack_rows(std::vector<SourcePointer> parts);

/// Collective. Does what RowSource::read does for any source, with a list of its own on each rank. An error
/// on one rank is thrown on all.
void fetch_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list,
                Range column_range, MutableMatrixView out);
/// Collective. Fetches whole rows into a new matrix.
Matrix fetch_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list);

}  // namespace mmdkit

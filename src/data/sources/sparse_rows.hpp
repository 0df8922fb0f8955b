#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "data/sources/row_source.hpp"

// A source that is stored without its zeros stays so through every view that keeps 0 at 0. Reading it densely
// gives the same bits as the same views of a dense copy.

namespace mmdkit {

/// Rows less most of their zeros. Row i has the entries starts[i], ..., starts[i + 1] - 1.
struct SparseRows {
  static constexpr Index entry_bytes = sizeof(std::int32_t) + sizeof(double);

  std::vector<Index> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  [[nodiscard]] Index rows() const { return std::ssize(starts) - 1; }
  [[nodiscard]] Index bytes() const {
    return std::ssize(starts) * Index{sizeof(Index)} + std::ssize(values) * entry_bytes;
  }
  std::span<double> values_of(Index row) {
    return std::span(values).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  void add(Index column, double value) {
    columns.push_back(static_cast<std::int32_t>(column));
    values.push_back(value);
  }
  /// Adds those of the pairs of a column and a value entry(0), ..., entry(count - 1) whose column is not
  /// negative. It takes no branch on that, which would be as good as random.
  template <typename Entry>
  void add_chosen(Index count, const Entry& entry) {
    std::size_t size = values.size();
    columns.resize(size + count);
    values.resize(size + count);
    for (Index i = 0; i < count; ++i) {
      const auto [column, value] = entry(i);
      columns[size] = static_cast<std::int32_t>(column);
      values[size] = value;
      size += column >= 0 ? 1 : 0;
    }
    columns.resize(size);
    values.resize(size);
  }
  /// Sorts the entries added since the last row by column, and adds up those of one column in their order. A
  /// row without any gets a 0, where a transform that cannot take such a row leaves its NaN.
  void end_row();
  /// Removes all rows, and keeps their memory.
  void clear();
};

SourcePointer make_sparse_source(const SourceShape& shape, SparseReader read);
SourcePointer sparse_matrix_source(SparseRows rows, Index columns);
/// A source with the shape and the kind of `model`, which reads by calling relay(reading). That must apply
/// `reading` to a source with the model's values.
using Reading = std::function<void(const RowSource&)>;
SourcePointer relayed_source(const RowSource& model, Readers readers,
                             const std::function<void(const Reading&)>& relay);
inline bool is_sparse(const RowSource& source) { return source.sparse_reader() != nullptr; }

/// Does what a SparseReader does, for any source.
void append_rows(const RowSource& source, RowList rows, SparseRows& out);

}  // namespace mmdkit

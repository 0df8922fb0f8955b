#pragma once

#include <cstdint>
#include <span>

#include "base/matrix.hpp"

namespace mmdkit {

/// Compressed rows that someone else owns. Row i has the entries starts[i], ..., starts[i + 1] - 1.
struct SparseView {
  std::span<const Index> starts;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;

  [[nodiscard]] Index rows() const { return std::ssize(starts) - 1; }
  [[nodiscard]] SparseView row_block(Range range) const {
    return {starts.subspan(range.begin, range.size() + 1), columns, values};
  }
};

/// out(i, j) += sum_k left(i, k) right(k, j), for dense matrices as in dense.hpp. Each entry of the result is
/// one chain of multiply-adds, in the order of left's entries.
void add_sparse_product(SparseView left, MatrixView right, MutableMatrixView out);

/// out(j, k) += sum_i block(i, j) block(i, k), for the listed rows j and k <= j. `turned` is the transpose of
/// `block`, whose columns ascend in each row. Only pairs of entries cost time; the bits are those of
/// add_transposed_product.
void add_pair_products(SparseView turned, SparseView block, Range rows, MutableMatrixView out);

}  // namespace mmdkit

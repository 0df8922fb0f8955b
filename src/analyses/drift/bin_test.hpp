#pragma once

#include "base/matrix.hpp"
#include "mmdkit/test.hpp"
#include "parallel/context.hpp"

namespace mmdkit::drift {

/// Two samples in random order, cut into at most 128 bins of one size. Under the null hypothesis the bins are
/// as exchangeable as the rows, so permuting them keeps the level, at a cost that does not grow with the
/// rows. Up to 128 rows, each is a bin. Beyond that, the larger sample gives at most seven times the other's
/// rows.
struct RowBins {
  RowBins(Index m, Index n);

  [[nodiscard]] Index count() const { return in_a + in_b; }
  /// The cells of a bin. A's bins are numbered first.
  template <typename T>
  [[nodiscard]] std::span<T> cells(Index bin, std::span<T> a, std::span<T> b) const {
    return bin < in_a ? a.subspan(bin * size, size) : b.subspan((bin - in_a) * size, size);
  }

  Index size = 1;
  Index in_a = 0;
  Index in_b = 0;
};

/// The permutation p-value of the unbiased MMD^2, from the biased MMD^2 between every two bins, of which it
/// reads those below the diagonal. It is NaN unless each sample has two bins.
double bins_p_value(const RowBins& bins, MatrixView costs, const PermutationOptions& options,
                    const Context& alone);

}  // namespace mmdkit::drift

#pragma once

#include <array>
#include <optional>

#include "analyses/match/evidence/pair_test.hpp"
#include "data/columns/column.hpp"

// The permutation test of two columns by bins of their rows.

namespace mmdkit::matching {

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
/// reads those below the diagonal. There is none unless each sample has two bins.
std::optional<double> bins_p_value(const RowBins& bins, MatrixView costs, const PairDraws& draws);

/// The costs between bins of numbers under the Gaussian kernel, to within 1e-8. All bins hand their mass to
/// the points that summarise the pooled numbers, so the time and the memory grow with those points times the
/// bins.
Matrix costs_on_shared_points(const RowBins& bins, std::span<const double> a, std::span<const double> b,
                              double sigma);

/// The codes of some cells of each table's column, in random order. None is missing.
using CodeLists = std::array<std::span<const std::int32_t>, 2>;

/// Text costs a hundred times as much as a number, so it is tested on at most so many cells a side.
inline constexpr Index most_text_cells = 20'000;

/// The listed cells of two columns of categories or text, under the equality kernel or the n-gram one.
struct BinnedCells {
  /// Reads each cell once. Throws if the bins' mean vectors do not fit into the memory.
  BinnedCells(const Column& a, const Column& b, const CodeLists& codes, bool as_text, const Context& alone);

  RowBins bins;
  /// The costs for bins_p_value.
  Matrix costs;
  /// The mean kernel value within A, within B, and between them, over all the listed cells.
  double within_a = 0.0;
  double within_b = 0.0;
  double across = 0.0;
};

/// About the most memory that one column of the table takes in BinnedCells, if it is text. Most take far
/// less.
Index binned_text_bytes(const ColumnTable& table);

}  // namespace mmdkit::matching

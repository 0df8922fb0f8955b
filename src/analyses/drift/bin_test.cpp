#include "analyses/drift/column_drift.hpp"

#include "analyses/match/evidence/pair_test.hpp"

namespace mmdkit::drift {
namespace {

constexpr Index most_bins = 128;

/// The forms under the kernel 1 - cost / 2, which gives the same unbiased MMD^2 as the bins' mean embeddings.
LabelingForms bin_forms(MatrixView costs, PickedRows picked) {
  Matrix marks(costs.rows, picked.columns);
  std::vector<double> row_sums(costs.rows, 1.0);
  std::vector<double> earlier(picked.columns);
  LabelingForms forms(picked.columns);
  for (Index i = 0; i < costs.rows; ++i) {
    count_picked(picked, {i, i + 1}, marks.row(i));
    std::ranges::fill(earlier, 0.0);
    for (Index j = 0; j < i; ++j) {
      const double kernel = 1.0 - 0.5 * costs(i, j);
      add_multiple(kernel, marks.row(j), earlier);
      row_sums[i] += kernel;
      row_sums[j] += kernel;
    }
    for (Index l = 0; l < picked.columns; ++l) forms.own[l] += marks(i, l) * (1.0 + 2.0 * earlier[l]);
  }
  for (Index i = 0; i < costs.rows; ++i) add_multiple(row_sums[i], marks.row(i), forms.with_all);
  return forms;
}

}  // namespace

RowBins::RowBins(Index m, Index n) {
  const Index smaller = std::min(m, n);
  const Index most = std::max(7 * smaller, most_bins - smaller);
  size = std::max<Index>(1, divide_up(std::min(m, most) + std::min(n, most), most_bins));
  in_a = std::min(m, most) / size;
  in_b = std::min(n, most) / size;
}

double bins_p_value(const RowBins& bins, MatrixView costs, const PermutationOptions& options,
                    const Context& alone) {
  std::vector<bool> from_first(bins.in_a, true);
  from_first.resize(bins.count(), false);
  const auto forms = [&](PickedRows picked) { return bin_forms(costs, picked); };
  return matching::pair_p_value({std::move(from_first), forms, bins.count()}, options, enough_reached, alone)
      .value_or(not_a_number);
}

}  // namespace mmdkit::drift

#include "analyses/match/evidence/bin_test.hpp"

#include <queue>

#include "analyses/match/summaries/level_column.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::matching {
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

/// The dot products of all vectors, on and below the diagonal. It merges them by key, so that two vectors
/// cost only the keys that they share.
Matrix dot_products(std::span<const SparseVector> vectors, LocalWork& work) {
  using Head = std::pair<std::uint64_t, Index>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  std::vector<std::size_t> read(vectors.size());
  const auto offer = [&](Index i) {
    if (read[i] < vectors[i].size()) heads.emplace(vectors[i][read[i]].key, i);
  };
  for (Index i = 0; i < std::ssize(vectors); ++i) offer(i);
  Matrix products = zero_matrix(std::ssize(vectors), std::ssize(vectors));
  std::vector<std::pair<Index, double>> sharing;
  for (Index keys = 0; !heads.empty(); ++keys, sharing.clear()) {
    if (keys % 1024 == 0) work.update();
    for (const std::uint64_t key = heads.top().first; !heads.empty() && heads.top().first == key;) {
      const Index i = heads.top().second;
      heads.pop();
      const double value = vectors[i][read[i]++].value;
      offer(i);
      sharing.emplace_back(i, value);
      for (const auto& [j, other] : sharing) products(i, j) += value * other;
    }
  }
  return products;
}

}  // namespace

RowBins::RowBins(Index m, Index n) {
  const Index smaller = std::min(m, n);
  const Index most = std::max(7 * smaller, most_bins - smaller);
  size = std::max<Index>(1, divide_up(std::min(m, most) + std::min(n, most), most_bins));
  in_a = std::min(m, most) / size;
  in_b = std::min(n, most) / size;
}

std::optional<double> bins_p_value(const RowBins& bins, MatrixView costs, const PermutationOptions& options,
                                   Index enough, const Context& alone) {
  std::vector<bool> from_first(bins.in_a, true);
  from_first.resize(bins.count(), false);
  const auto forms = [&](PickedRows picked) { return bin_forms(costs, picked); };
  return pair_p_value({std::move(from_first), forms, bins.count()}, options, enough, alone);
}

BinnedCells::BinnedCells(const Column& a, const Column& b, const CodeLists& codes, bool as_text,
                         const Context& alone)
    : bins(std::ssize(codes[0]), std::ssize(codes[1])), costs(bins.count(), bins.count()) {
  // The bins are followed by the cells of A and of B that they leave over.
  const Index parts = bins.count() + 2;
  const auto side_of = [&](Index part) { return part < bins.in_a || part == bins.count() ? 0 : 1; };
  std::vector<SparseVector> means;
  std::vector<double> shares;
  Context rest = alone;
  LocalWork work(alone);
  for (Index part = 0; part < parts; ++part) {
    work.update();
    const int side = side_of(part);
    const auto cells = part < bins.count()
                           ? bins.cells(part, codes[0], codes[1])
                           : codes[side].subspan(bins.size * (side == 0 ? bins.in_a : bins.in_b));
    means.push_back(mean_vector(bag_of(side == 0 ? a : b, cells, as_text), rest));
    rest = rest.holding(bytes_of(means.back()));
    shares.push_back(static_cast<double>(cells.size()) / static_cast<double>(codes[side].size()));
  }
  const Matrix products = dot_products(means, work);
  for (Index i = 0; i < parts; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double term = shares[i] * shares[j] * products(i, j);
      if (side_of(i) != side_of(j)) {
        across += term;
      } else {
        (side_of(i) == 0 ? within_a : within_b) += i == j ? term : 2.0 * term;
      }
      if (i < bins.count()) costs(i, j) = products(i, i) + products(j, j) - 2.0 * products(i, j);
    }
  }
}

Index binned_text_bytes(const ColumnTable& table) {
  Index most = 0;
  for (const Column& column : table.columns) {
    if (column.type != AttributeType::text) continue;
    Index bytes = 0;
    for (const std::string& text : column.levels) bytes += std::ssize(text);
    most = std::max(most, bytes / divide_up(std::ssize(column.levels) + 1, most_text_cells));
  }
  // A byte of text seldom brings more than one new n-gram.
  return most * Index{sizeof(SparseEntry)};
}

}  // namespace mmdkit::matching

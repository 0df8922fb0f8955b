#include "analyses/match/evidence/bin_test.hpp"

#include <cmath>
#include <queue>

#include "analyses/match/summaries/level_column.hpp"
#include "base/buffer.hpp"
#include "engine/line/nodes.hpp"
#include "kernel/algebra/dense.hpp"
#include "kernel/sums/forms.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::matching {
namespace {

constexpr Index most_bins = 128;

/// The kernel 1 - cost / 2 between bins, which gives the same unbiased MMD^2 as their mean embeddings.
class BinKernel {
 public:
  explicit BinKernel(MatrixView costs)
      : bins_(costs.rows),
        upper_(zero_matrix(side, side)),
        row_sums_(zero_matrix(most_bins, terms_per_picked_row)) {
    for (Index i = 0; i < bins_; ++i) {
      upper_(i, i) = 1.0;
      row_sums_(i, 0) += 1.0;
      for (Index j = 0; j < i; ++j) {
        const double kernel = 1.0 - 0.5 * costs(i, j);
        upper_(j, i) = 2.0 * kernel;
        row_sums_(i, 0) += kernel;
        row_sums_(j, 0) += kernel;
      }
    }
  }

  LabelingForms forms(PickedRows picked) {
    const Index stride = TileLabels::stride(picked.columns);
    std::vector<std::uint16_t> halves(TileLabels::size(side, picked.columns));
    std::vector<double> sums(picked.columns * terms_per_picked_row);
    for (Index word = 0; word < picked.rows; ++word) {
      for (Index l = 0; l < picked.columns; ++l) {
        halves[2 * word * stride + l] = static_cast<std::uint16_t>(picked(word, l));
        halves[(2 * word + 1) * stride + l] = static_cast<std::uint16_t>(picked(word, l) >> 16);
      }
      add_picked_terms(picked.row(word),
                       row_sums_.values().subspan(word * rows_per_pick_word * terms_per_picked_row), sums);
    }
    LabelingForms forms(picked.columns);
    for (Index l = 0; l < picked.columns; ++l) forms.with_all[l] = sums[l * terms_per_picked_row];
    std::byte* const memory = std::as_writable_bytes(upper_.values()).data();
    const Tile tile{memory, Precision::float64, side, bins_, bins_, /*diagonal=*/true};
    const TileLabels labels{halves.data(), picked.columns};
    label_forms(tile, labels, labels, scratch_.data(), forms.own);
    return forms;
  }

 private:
  static constexpr Index side = round_up(most_bins, tile_step);

  Index bins_;
  /// Each entry above the diagonal also stands for its mirror image.
  Matrix upper_;
  /// The first column has the sums of the kernel's rows.
  Matrix row_sums_;
  Buffer<std::byte> scratch_{form_scratch_bytes};
};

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

std::optional<double> bins_p_value(const RowBins& bins, MatrixView costs, const PairDraws& draws) {
  std::vector<bool> from_first(bins.in_a, true);
  from_first.resize(bins.count(), false);
  BinKernel kernel(costs);
  const auto forms = [&](PickedRows picked) { return kernel.forms(picked); };
  return pair_p_value({std::move(from_first), forms, bins.count()}, draws);
}

Matrix costs_on_shared_points(const RowBins& bins, std::span<const double> a, std::span<const double> b,
                              double sigma) {
  std::vector<double> pooled(a.begin(), a.end());
  pooled.insert(pooled.end(), b.begin(), b.end());
  sort_numbers(pooled);
  const double width = interval_width(sigma);
  const std::vector<Segment> segments = segments_of(pooled, width);
  const std::vector<double> positions = positions_of(segments, width);
  Matrix masses = zero_matrix(std::ssize(positions), round_up(bins.count(), dense_step));
  for (Index bin = 0; bin < bins.count(); ++bin) {
    for (const double value : bins.cells(bin, a, b)) {
      const Segment& segment = *std::ranges::lower_bound(
          segments, value, {}, [&](const Segment& one) { return pooled[one.rows.end - 1]; });
      const Index first = std::ranges::lower_bound(positions, segment.position) - positions.begin();
      const auto fractions = segment.is_interval ? interval_nodes.fractions(segment.place_of(value, width))
                                                 : std::array<double, moments_per_interval>{1.0};
      for (Index k = 0; k < segment.points(); ++k) masses(first + k, bin) += fractions[k];
    }
  }
  // Row i of `near` sums the kernel between point i and each bin.
  Matrix near = zero_matrix(masses.rows(), masses.columns());
  for (Index i = 0, first = 0; i < masses.rows(); ++i) {
    while (positions[i] - positions[first] > gauss_reach * sigma) ++first;
    std::vector<double> kernel;
    for (Index j = first; j < masses.rows() && positions[j] - positions[i] <= gauss_reach * sigma; ++j)
      kernel.push_back(std::exp(-0.5 * std::pow((positions[j] - positions[i]) / sigma, 2)));
    add_scaled_rows(masses.view().row_block({first, first + std::ssize(kernel)}), kernel.data(), &near(i, 0));
  }
  Matrix sums = zero_matrix(masses.columns(), masses.columns());
  add_transposed_product(masses.view(), near.view(), sums.view(), Sparsity::upper_result);
  Matrix costs(bins.count(), bins.count());
  for (Index i = 0; i < costs.rows(); ++i) {
    for (Index j = 0; j < i; ++j)
      costs(i, j) = (sums(i, i) + sums(j, j) - 2.0 * sums(j, i)) / static_cast<double>(bins.size * bins.size);
  }
  return costs;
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

#include "engine/line/pooled_line.hpp"

#include <array>
#include <cmath>

namespace mmdkit {

static_assert(terms_per_picked_row == moments_per_cell);

PooledLine::PooledLine(std::vector<double> sorted, double sigma)
    : values_(std::move(sorted)),
      sigma_(sigma),
      width_(cell_width(sigma)),
      segments_(segments_of(values_, width_)),
      positions_(positions_of(segments_, width_)) {}

LabelingForms PooledLine::forms(PickedRows picked, std::span<const double> first_weights) const {
  Matrix weights = weigh_points(picked);
  if (!first_weights.empty()) set_first_column(first_weights, weights);
  LabelingForms forms(picked.columns);
  std::vector<double> later(picked.columns);
  for (Index i = 0; i < points(); ++i) {
    std::ranges::fill(later, 0.0);
    for (Index j = i + 1; j < points() && positions_[j] - positions_[i] <= gauss_reach * sigma_; ++j) {
      const double distance = (positions_[j] - positions_[i]) / sigma_;
      add_multiple(std::exp(-0.5 * distance * distance), weights.row(j), later);
    }
    const std::span<const double> w = weights.row(i);
    for (Index l = 0; l < picked.columns; ++l) {
      forms.own[l] += w[l] * (w[l] + 2.0 * later[l]);
      forms.with_all[l] += w[l] * (w[0] + later[0]) + w[0] * later[l];
    }
  }
  return forms;
}

Matrix PooledLine::weigh_points(PickedRows picked) const {
  Matrix weights(points(), picked.columns);
  Index point = 0;
  for (const Segment& segment : segments_) {
    if (segment.is_cell) {
      weigh_nodes(picked, segment, weights.view().row_block({point, point + moments_per_cell}));
    } else {
      count_picked(picked, segment.rows, weights.row(point));
    }
    point += segment.points();
  }
  return weights;
}

void PooledLine::weigh_nodes(PickedRows picked, const Segment& cell, MutableMatrixView weights) const {
  Buffer<double> sums(picked.columns * moments_per_cell);
  std::ranges::fill(sums.span(), 0.0);
  for (Index word = cell.rows.begin / rows_per_pick_word; word * rows_per_pick_word < cell.rows.end; ++word) {
    const Index first = word * rows_per_pick_word;
    const Range rows = intersect(cell.rows, {first, first + rows_per_pick_word});
    std::array<double, rows_per_pick_word * moments_per_cell> shares{};
    for (Index row = rows.begin; row < rows.end; ++row)
      node_shares(values_[row], cell.position, width_,
                  std::span(shares).subspan((row - first) * moments_per_cell));
    add_picked_terms(picked.row(word), shares, sums.span());
  }
  for (Index k = 0; k < moments_per_cell; ++k) {
    for (Index l = 0; l < picked.columns; ++l) weights(k, l) = sums[l * moments_per_cell + k];
  }
}

void PooledLine::set_first_column(std::span<const double> row_weights, Matrix& weights) const {
  Index point = 0;
  for (const Segment& segment : segments_) {
    std::array<double, moments_per_cell> sums{};
    std::array<double, moments_per_cell> shares{1.0};
    for (Index row = segment.rows.begin; row < segment.rows.end; ++row) {
      if (segment.is_cell) node_shares(values_[row], segment.position, width_, shares);
      add_multiple(row_weights[row], shares, sums);
    }
    for (Index k = 0; k < segment.points(); ++k) weights(point++, 0) = sums[k];
  }
}

}  // namespace mmdkit

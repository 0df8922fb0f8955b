#include "match/line_test.hpp"

#include <array>
#include <cmath>

#include "match/line_summary.hpp"

namespace mmdkit {
namespace {

static_assert(terms_per_picked_row == moments_per_cell);

std::vector<double> sorted_copy(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  if (!std::ranges::is_sorted(copy)) sort_numbers(copy);
  return copy;
}

class PooledLine {
 public:
  PooledLine(std::vector<double> sorted, double sigma)
      : values_(std::move(sorted)),
        sigma_(sigma),
        width_(cell_width(sigma)),
        segments_(segments_of(values_, width_)),
        positions_(positions_of(segments_, width_)) {}

  [[nodiscard]] Index points() const { return std::ssize(positions_); }

  [[nodiscard]] LabelingForms forms(PickedRows picked) const {
    const Matrix weights = weigh_points(picked);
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

 private:
  /// points x labelings: the mass that the picked rows leave on each point.
  [[nodiscard]] Matrix weigh_points(PickedRows picked) const {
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

  void weigh_nodes(PickedRows picked, const Segment& cell, MutableMatrixView weights) const {
    Buffer<double> sums(picked.columns * moments_per_cell);
    std::ranges::fill(sums.span(), 0.0);
    for (Index word = cell.rows.begin / rows_per_pick_word; word * rows_per_pick_word < cell.rows.end;
         ++word) {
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

  std::vector<double> values_;
  double sigma_;
  double width_;
  std::vector<Segment> segments_;
  std::vector<double> positions_;
};

}  // namespace

std::optional<double> line_p_value(std::span<const double> a, std::span<const double> b, double sigma,
                                   const PermutationOptions& options) {
  const std::vector<double> x = sorted_copy(a);
  const std::vector<double> y = sorted_copy(b);
  std::vector<double> values(x.size() + y.size());
  std::vector<bool> from_first(values.size());
  for (std::size_t i = 0, j = 0; i + j < values.size();) {
    const std::size_t row = i + j;
    from_first[row] = j == y.size() || (i < x.size() && x[i] <= y[j]);
    values[row] = from_first[row] ? x[i++] : y[j++];
  }
  const PooledLine line(std::move(values), sigma);
  return pair_p_value(
      {std::move(from_first), [&](PickedRows picked) { return line.forms(picked); }, line.points()}, options);
}

}  // namespace mmdkit

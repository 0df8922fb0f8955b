#include "engine/line/pooled_line.hpp"

#include <array>
#include <cmath>

#include "engine/line/nodes.hpp"
#include "kernel/algebra/dense.hpp"

namespace mmdkit {
namespace {

/// A patch is this fraction of an interval. Over it, 8 nodes interpolate the kernel to within rounding.
constexpr double patch_fraction = 1.0 / 16;
/// From this many rows on, an interval's patches save more than it costs to hand their masses on.
constexpr Index fewest_rows_for_patches = 4096;
/// Sums start afresh after so many rows, or the rounding errors of equal weights would pile up.
constexpr Index rows_per_run = 4096;

}  // namespace

PooledLine::PooledLine(std::vector<double> sorted, double sigma, double width,
                       std::vector<double> row_weights)
    : values_(std::move(sorted)),
      row_weights_(std::move(row_weights)),
      sigma_(sigma),
      width_(width),
      segments_(segments_of(values_, width_)),
      positions_(positions_of(segments_, width_)) {}

template <typename TermsOf>
void PooledLine::add_picked(PickedRows picked, Range rows, const TermsOf& terms_of,
                            MutableMatrixView sums) const {
  constexpr Index count = std::tuple_size_v<decltype(terms_of(0))>;
  constexpr Index step = terms_per_picked_row;
  constexpr Index parts = divide_up(count, step);
  Matrix partial(parts, picked.columns * step);
  for (Index start = rows.begin; start < rows.end; start += rows_per_run) {
    const Range run = intersect(rows, {start, start + rows_per_run});
    std::ranges::fill(partial.values(), 0.0);
    for (Index word = start / rows_per_pick_word; word * rows_per_pick_word < run.end; ++word) {
      const Index first = word * rows_per_pick_word;
      std::array<std::array<double, rows_per_pick_word * step>, parts> terms{};
      for (Index row = std::max(first, start); row < std::min(first + rows_per_pick_word, run.end); ++row) {
        const double weight = row_weights_.empty() ? 1.0 : row_weights_[row];
        const auto own = terms_of(row);
#pragma GCC unroll 16
        for (Index k = 0; k < count; ++k) terms[k / step][(row - first) * step + k % step] = weight * own[k];
      }
      for (Index part = 0; part < parts; ++part)
        add_picked_terms(picked.row(word), terms[part], partial.row(part));
    }
    for (Index k = 0; k < count; ++k) {
      const double* const found = &partial(k / step, k % step);
      for (Index l = 0; l < picked.columns; ++l) sums(k, l) += found[l * step];
    }
  }
}

std::vector<double> PooledLine::totals(PickedRows picked, std::span<const double> terms) const {
  std::vector<double> sums(picked.columns);
  add_picked(picked, {0, std::ssize(values_)}, [&](Index row) { return std::array{terms[row]}; },
             {sums.data(), 1, picked.columns});
  return sums;
}

LabelingForms PooledLine::forms(PickedRows picked, std::span<const double> first_weights) const {
  Matrix weights = weigh_points(picked);
  if (!first_weights.empty()) {
    const std::vector<double> masses = masses_of(segments_, width_, values_, first_weights);
    for (Index i = 0; i < points(); ++i) weights(i, 0) = masses[i];
  }
  LabelingForms forms(picked.columns);
  std::vector<double> later(weights.columns());
  std::vector<double> near;
  const double per_sigma = 1.0 / sigma_;
  for (Index i = 0; i < points(); ++i) {
    std::ranges::fill(later, 0.0);
    near.clear();
    for (Index j = i + 1; j < points() && positions_[j] - positions_[i] <= gauss_reach * sigma_; ++j) {
      const double distance = (positions_[j] - positions_[i]) * per_sigma;
      near.push_back(std::exp(-0.5 * distance * distance));
    }
    add_scaled_rows(weights.view().row_block({i + 1, i + 1 + std::ssize(near)}), near.data(), later.data());
    const std::span<const double> w = weights.row(i).first(picked.columns);
    for (Index l = 0; l < picked.columns; ++l) forms.own[l] += w[l] * (w[l] + 2.0 * later[l]);
    add_multiple(w[0] + later[0], w, forms.with_all);
    add_multiple(w[0], std::span(later).first(w.size()), forms.with_all);
  }
  return forms;
}

Matrix PooledLine::weigh_points(PickedRows picked) const {
  Matrix weights = zero_matrix(points(), round_up(picked.columns, dense_step));
  Index point = 0;
  for (const Segment& segment : segments_) {
    const MutableMatrixView own =
        weights.view().block({point, point + segment.points()}, {0, picked.columns});
    const auto fractions = [&](Index row) {
      return interval_nodes.fractions(segment.place_of(values_[row], width_));
    };
    if (segment.is_interval && segment.rows.size() >= fewest_rows_for_patches) {
      add_by_patches(picked, segment, own);
    } else if (segment.is_interval) {
      add_picked(picked, segment.rows, fractions, own);
    } else if (row_weights_.empty()) {
      count_picked(picked, segment.rows, own.row(0));
    } else {
      add_picked(
          picked, segment.rows, [](Index /*row*/) { return std::array{1.0}; }, own);
    }
    point += segment.points();
  }
  return weights;
}

// The rows of a narrow patch hand their mass to its 8 nodes, and those hand it on to the interval's 16.
void PooledLine::add_by_patches(PickedRows picked, const Segment& interval, MutableMatrixView weights) const {
  const auto place_of = [&](Index row) { return interval.place_of(values_[row], width_); };
  Matrix masses(terms_per_picked_row, picked.columns);
  for (Index first = interval.rows.begin; first < interval.rows.end;) {
    const double middle = std::min(place_of(first), 0.5 - patch_fraction) + 0.5 * patch_fraction;
    Range patch{first, first + 1};
    while (patch.end < interval.rows.end && place_of(patch.end) <= middle + 0.5 * patch_fraction) ++patch.end;
    first = patch.end;
    const auto fractions = [&](Index row) {
      return patch_nodes.fractions((place_of(row) - middle) / patch_fraction);
    };
    std::ranges::fill(masses.values(), 0.0);
    add_picked(picked, patch, fractions, masses.view());
    for (Index node = 0; node < masses.rows(); ++node) {
      const auto onward = interval_nodes.fractions(middle + patch_nodes[node] * patch_fraction);
      for (Index k = 0; k < weights.rows; ++k) add_multiple(onward[k], masses.row(node), weights.row(k));
    }
  }
}

}  // namespace mmdkit

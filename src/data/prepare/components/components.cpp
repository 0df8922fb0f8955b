#include "data/prepare/components/components.hpp"

#include <cmath>

#include "data/prepare/components/covariance.hpp"
#include "data/prepare/components/products.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

/// Centres the columns whose mean is over 100 standard deviations, and updates `moments`. They have next to
/// no zeros to lose, and in the others at most four digits cancel.
SourceMap remove_large_means(int threads, Moments& moments) {
  std::vector<double> shifts(moments.means.size());
  for (std::size_t j = 0; j < shifts.size(); ++j) {
    if (std::abs(moments.means[j]) > 100.0 * std::sqrt(moments.variances[j]))
      std::swap(shifts[j], moments.means[j]);
  }
  if (std::ranges::count(shifts, 0.0) == std::ssize(shifts)) return std::identity();
  return [threads, shifts](const SourcePointer& source) {
    return map_entries(source, threads, [shifts](std::span<double> entries, Index first) {
      for (Index j = 0; j < std::ssize(entries); ++j) entries[j] -= shifts[first + j];
    });
  };
}

void make_largest_entries_positive(Matrix& vectors) {
  std::vector<double> largest(vectors.columns());
  for (Index i = 0; i < vectors.rows(); ++i) {
    for (Index k = 0; k < vectors.columns(); ++k) {
      if (std::abs(vectors(i, k)) > std::abs(largest[k])) largest[k] = vectors(i, k);
    }
  }
  for (Index i = 0; i < vectors.rows(); ++i) {
    for (Index k = 0; k < vectors.columns(); ++k) vectors(i, k) *= std::copysign(1.0, largest[k]);
  }
}

SourcePointer score_source(const SourcePointer& source, int threads, Index count,
                           const std::shared_ptr<const Matrix>& directions, std::span<const double> means) {
  SourceShape shape = source->shape();
  shape.columns = count;
  shape.held_bytes += std::ssize(directions->values()) * Index{sizeof(double)};
  const CentredProduct scores_of({threads}, directions->view(), means);
  const Index step = round_up(divide_up(Index{1} << 19, source->columns()), 8);
  return make_source(
      shape, [source, step, scores_of, directions](RowList rows, Range columns, MutableMatrixView out) {
        SparseRows block;
        for (Index first = 0; first < std::ssize(rows); first += step) {
          block.clear();
          append_rows(*source, rows.subspan(first, std::min(step, std::ssize(rows) - first)), block);
          const Matrix scores = scores_of(block);
          for (Index i = 0; i < block.rows(); ++i)
            std::copy_n(scores.row(i).data() + columns.begin, columns.size(), out.row(first + i).data());
        }
      });
}

}  // namespace

Components fit_components(const Context& context, const SourcePointer& source, const Moments& moments,
                          Index count) {
  Moments shifted = moments;
  const SourceMap shift = remove_large_means(context.threads, shifted);
  const SourcePointer rows = shift(source);
  Eigenvectors found = covariance_eigenvectors(context.holding(source->held_bytes()), *rows, shifted, count);
  if (!found.converged) {
    context.log->warn(
        "the last principal components are not fully converged, since many directions have nearly the same "
        "variance; a test on them is still valid, and a smaller --pca avoids this");
  }
  make_largest_entries_positive(found.vectors);
  const auto directions = std::make_shared<const Matrix>(std::move(found.vectors));
  return {
      [shift, threads = context.threads, count, directions, means = shifted.means](const SourcePointer& any) {
        return score_source(shift(any), threads, count, directions, means);
      },
      std::min(1.0, total(found.values))};
}

}  // namespace mmdkit

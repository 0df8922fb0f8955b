#include "analyses/twosample/faster/bins.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/random.hpp"
#include "engine/landmarks/inverse_factor.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/dense.hpp"
#include "kernel/evaluate.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

enum RowSum : Index { with_x, with_y, with_self, sums_per_kernel };

/// The rows in the order of the pass. They fall into cells: X's bins, what is left of X, Y's bins, and what
/// is left of Y.
class Cells {
 public:
  Cells(const Design& design, const PermutationOptions& options)
      : bins_(design, options.bins), m_(design.m()), order_(indices({0, design.rows()})) {
    Stream(options.seed, "bins", 0).shuffle(std::span(order_).first(m_));
    Stream(options.seed, "bins", 1).shuffle(std::span(order_).subspan(m_));
    // Files are read fastest in order.
    for (Index cell = 0; cell < count(); ++cell)
      std::sort(order_.begin() + rows_of(cell).begin, order_.begin() + rows_of(cell).end);
  }

  [[nodiscard]] const std::vector<Index>& order() const { return order_; }
  [[nodiscard]] Index count() const { return bins_.in_x + bins_.in_y + 2; }
  [[nodiscard]] Index m() const { return m_; }
  [[nodiscard]] Range rows_of(Index cell) const {
    const bool in_x = cell <= bins_.in_x;
    const Index first = in_x ? cell * bins_.size : m_ + (cell - bins_.in_x - 1) * bins_.size;
    return {first, std::min(first + bins_.size, in_x ? m_ : std::ssize(order_))};
  }
  /// The cells that some rows reach into.
  [[nodiscard]] Range spanned_by(Range rows) const {
    return {cell_of(rows.begin), cell_of(rows.end - 1) + 1};
  }
  [[nodiscard]] bool labelled_x(const LabelBits& labels, Index cell) const {
    if (cell == bins_.in_x || cell == count() - 1) return cell == bins_.in_x;
    return labels[cell < bins_.in_x ? cell : cell - 1];
  }

 private:
  [[nodiscard]] Index cell_of(Index row) const {
    return row < m_ ? row / bins_.size : bins_.in_x + 1 + (row - m_) / bins_.size;
  }

  Bins bins_;
  Index m_;
  std::vector<Index> order_;
};

/// One tile's work for one kernel.
class TileWork {
 public:
  TileWork(TileJob& job, const Cells& cells, Index kernel_number)
      : job_(job),
        cells_(cells),
        kernel_number_(kernel_number),
        down_(cells.spanned_by(job.rows)),
        across_(cells.spanned_by(job.columns)) {}

  void add(const Kernel& kernel, const Tile& pairs) const {
    if (pairs.diagonal) add_diagonal(kernel, pairs);
    TileSums sums;
    if (down_.size() == 1 && in_one_sample(job_.columns)) {
      sum_kernel(kernel, pairs, {}, job_.scratch, sums);
      add_row_sums(sample_of(job_.columns), sample_of(job_.rows), sums);
      return add_to_cells(down_.begin, across_, job_.columns, sums.columns.data());
    }
    if (across_.size() == 1 && in_one_sample(job_.rows)) {
      sum_kernel(kernel, pairs, {}, job_.scratch, sums);
      add_row_sums(sample_of(job_.columns), sample_of(job_.rows), sums);
      return add_to_cells(across_.begin, down_, job_.rows, sums.rows.data());
    }
    const Tile values = kernel_values(kernel, pairs, job_.scratch);
    add_by_sample(values);
    add_by_cell(values.view<double>());
  }

 private:
  using TileVector = std::array<double, max_tile_side>;

  [[nodiscard]] bool in_one_sample(Range rows) const {
    return rows.end <= cells_.m() || rows.begin >= cells_.m();
  }
  [[nodiscard]] RowSum sample_of(Range rows) const { return rows.begin < cells_.m() ? with_x : with_y; }
  /// Where a cell's rows stand among those of the tile.
  [[nodiscard]] Range part(Index cell, Range rows) const {
    const Range common = intersect(cells_.rows_of(cell), rows);
    return {common.begin - rows.begin, common.end - rows.begin};
  }

  void add_diagonal(const Kernel& kernel, const Tile& pairs) const {
    TileVector terms{};
    for (Index i = 0; i < pairs.rows; ++i) terms[i] = kernel(pairs.at(i, i));
    job_.add_to_rows(kernel_number_ * sums_per_kernel + with_self, terms.data());
  }

  void add_row_sums(RowSum of_rows, RowSum of_columns, const TileSums& sums) const {
    job_.add_to_rows(kernel_number_ * sums_per_kernel + of_rows, sums.rows.data());
    job_.add_to_columns(kernel_number_ * sums_per_kernel + of_columns, sums.columns.data());
  }

  void add_by_sample(const Tile& values) const {
    TileSums sums;
    if (in_one_sample(job_.rows) && in_one_sample(job_.columns)) {
      sum_values(values, {}, sums);
      return add_row_sums(sample_of(job_.columns), sample_of(job_.rows), sums);
    }
    for (const RowSum sample : {with_x, with_y}) {
      const auto members = [&](Range rows) {
        std::vector<double> marks(rows.size());
        for (Index i = 0; i < rows.size(); ++i)
          marks[i] = (rows.begin + i < cells_.m()) == (sample == with_x) ? 1.0 : 0.0;
        return marks;
      };
      sum_values(values, {members(job_.rows), members(job_.columns)}, sums);
      add_row_sums(sample, sample, sums);
    }
  }

  void add_by_cell(MatrixView values) const {
    TileVector ones;
    ones.fill(1.0);
    for (Index cell = down_.begin; cell < down_.end; ++cell) {
      TileVector column_sums{};
      add_scaled_rows(values.block(part(cell, job_.rows), {0, round_up(values.columns, dense_step)}),
                      ones.data(), column_sums.data());
      add_to_cells(cell, across_, job_.columns, column_sums.data());
    }
  }

  /// `sums` holds the sum over `cell` for each of `rows`, which lie in the `others`.
  void add_to_cells(Index cell, Range others, Range rows, const double* sums) const {
    std::array<double, max_tile_side + 1> terms;
    for (Index k = 0; k < others.size(); ++k) {
      const Range own = part(others.begin + k, rows);
      terms[k] = std::accumulate(sums + own.begin, sums + own.end, 0.0);
    }
    job_.add_to_total(kernel_number_, std::span(terms).first(others.size()),
                      cell * cells_.count() + others.begin);
  }

  TileJob& job_;
  const Cells& cells_;
  Index kernel_number_;
  Range down_;
  Range across_;
};

/// The kernel summed over each pair of cells. The pass met each pair of rows once, in either order.
Matrix cell_matrix(const Cells& cells, std::span<const double> halves, std::span<const double> diagonal) {
  const Index count = cells.count();
  Matrix sums = padded_zeros(count, count);
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b) sums(a, b) = halves[a * count + b] + halves[b * count + a];
    const Range rows = diagonal.empty() ? Range() : cells.rows_of(a);
    sums(a, a) += std::accumulate(diagonal.begin() + rows.begin, diagonal.begin() + rows.end, 0.0);
  }
  return sums;
}

NullDraws null_draws(const Context& context, const Cells& cells, const Matrix& sums,
                     const MeasureRequest& request) {
  const auto m = static_cast<double>(cells.m());
  const auto n = static_cast<double>(request.design.rows()) - m;
  const double self = request.contrast == Contrast::unbiased ? 1.0 : 0.0;
  const double per_xx = 1.0 / (m * (m - self));
  const double per_yy = 1.0 / (n * (n - self));
  const Range own = context.comm.share(request.labelings.count());
  std::vector<double> statistics(own.size());
  parallel_for(context.threads, own.size(), [&](Index i, int /*thread*/) {
    const LabelBits labels = request.labelings.draw(own.begin + i);
    std::vector<double> in_x(sums.columns());
    std::vector<double> in_y(sums.columns());
    for (Index cell = 0; cell < cells.count(); ++cell)
      (cells.labelled_x(labels, cell) ? in_x : in_y)[cell] = 1.0;
    std::vector<double> to_x(cells.count());
    std::vector<double> to_y(cells.count());
    multiply_vector(sums.view(), in_x.data(), to_x.data());
    multiply_vector(sums.view(), in_y.data(), to_y.data());
    long double statistic = 0.0L;
    for (Index cell = 0; cell < cells.count(); ++cell)
      statistic += in_x[cell] > 0.0 ? per_xx * to_x[cell] - 2.0 * to_y[cell] / (m * n) : per_yy * to_y[cell];
    statistics[i] = static_cast<double>(statistic);
  });
  double size = 0.0;
  for (const double sum : sums.values()) size += std::abs(sum) / ((m + n) * (m + n));
  return {context.comm.concatenate(std::move(statistics)), 4.0 * tie_share * size};
}

Measurement conclude_kernel(const Context& context, const Cells& cells, const MeasureRequest& request,
                            const Kernel& kernel, PassResult& pass, Index number) {
  Measurement result;
  const auto gather = [&](RowSum which, std::vector<double>& by_input_row) {
    std::vector<double> sums =
        context.comm.concatenate(std::move(pass.row_sums[number * sums_per_kernel + which]));
    by_input_row.resize(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) by_input_row[cells.order()[i]] = sums[i];
    return sums;
  };
  gather(with_x, result.with_x);
  gather(with_y, result.with_y);
  const std::vector<double> diagonal = gather(with_self, result.with_self);
  add_estimates(request.design, kernel, request.alpha, result);
  const bool unbiased = request.contrast == Contrast::unbiased;
  result.estimate.statistic = unbiased ? result.estimate.mmd2 : result.estimate.mmd2_biased;
  const Matrix sums =
      cell_matrix(cells, pass.totals[number], unbiased ? std::span<const double>() : diagonal);
  result.draws = null_draws(context, cells, sums, request);
  // Values of either sign may cancel in the sums, but none is larger than the diagonal.
  if (kernel.geometry() == Geometry::dot_product)
    result.draws.tolerance += tie_share * std::accumulate(diagonal.begin(), diagonal.end(), 0.0) /
                              static_cast<double>(diagonal.size());
  return result;
}

}  // namespace

std::vector<Measurement> measure_in_bins(const Context& context, const SourcePointer& rows,
                                         const MeasureRequest& request, std::span<const PassKernel> kernels,
                                         const PermutationOptions& options) {
  constexpr Index vectors_over_rows = 8;
  const Cells cells(request.design, options);
  std::vector<Measurement> results(kernels.size());
  for (const Geometry geometry : all_geometries) {
    std::vector<Index> chosen = indices({0, std::ssize(kernels)});
    std::erase_if(chosen, [&](Index k) { return kernels[k].kernel.geometry() != geometry; });
    if (chosen.empty()) continue;
    const PassPlan plan{.name = fmt::format("bins/{}", chosen.front()),
                        .row_sums = std::ssize(chosen) * sums_per_kernel,
                        .totals = std::vector(chosen.size(), cells.count() * cells.count()),
                        .faster_way = "--landmarks 256 takes time in proportion to the rows"};
    const Index numbers = vectors_over_rows * rows->rows() +
                          (std::ssize(kernels) + 1) * (plan.totals.front() + request.labelings.count());
    const Context rest = context.holding(pass_bytes(context, Grid(rows->rows(), rows->columns()), plan) +
                                         numbers * Index{sizeof(double)});
    const Metric metric = make_metric(context, *rows, geometry, options.precision);
    PassResult pass = run_pass(context, *row_tiles(rest, select_rows(rows, cells.order()), metric), plan,
                               [&](TileJob& job) {
                                 const Tile pairs = job.pairs();
                                 for (Index k = 0; k < std::ssize(chosen); ++k)
                                   TileWork(job, cells, k).add(kernels[chosen[k]].kernel, pairs);
                               });
    for (Index k = 0; k < std::ssize(chosen); ++k) {
      Measurement found = conclude_kernel(context, cells, request, kernels[chosen[k]].kernel, pass, k);
      results[chosen[k]] =
          kernels.size() == 1 ? std::move(found) : Measurement{found.estimate, std::move(found.draws)};
    }
  }
  return results;
}

}  // namespace mmdkit

#include <fmt/core.h>

#include <cmath>

#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/sums/row_sum_work.hpp"
#include "base/exact_sum.hpp"
#include "base/random.hpp"
#include "engine/landmarks/inverse_factor.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/dense.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

using enum RowSumWork::Sum;
/// Bins need none of the later ones.
constexpr Index row_sums_each = with_self + 1;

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
  TileWork(TileJob& job, const Design& design, const Cells& cells, Index kernel_number)
      : job_(job),
        rows_(job, design, kernel_number * row_sums_each),
        cells_(cells),
        kernel_number_(kernel_number),
        down_(cells.spanned_by(job.rows)),
        across_(cells.spanned_by(job.columns)) {}

  void add(const Kernel& kernel, const Tile& pairs) const {
    if (pairs.diagonal) rows_.add_diagonal(kernel, pairs);
    if (rows_.pure() && (down_.size() == 1 || across_.size() == 1)) {
      TileSums sums;
      sum_kernel(kernel, pairs, {}, job_.scratch, sums);
      rows_.add_pure(sums);
      if (down_.size() == 1) return add_to_cells(down_.begin, across_, job_.columns, sums.columns.data());
      return add_to_cells(across_.begin, down_, job_.rows, sums.rows.data());
    }
    const Tile values = kernel_values(kernel, pairs, job_.scratch);
    rows_.add_by_group(values);
    add_by_cell(values.view<double>());
  }

 private:
  /// Where a cell's rows stand among those of the tile.
  [[nodiscard]] Range part(Index cell, Range rows) const {
    const Range common = intersect(cells_.rows_of(cell), rows);
    return {common.begin - rows.begin, common.end - rows.begin};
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
  RowSumWork rows_;
  const Cells& cells_;
  Index kernel_number_;
  Range down_;
  Range across_;
};

/// The kernel summed over each pair of cells.
struct CellSums {
  /// The pass met each pair of rows once, in either order.
  CellSums(const Cells& cells, std::span<const double> halves, std::span<const double> diagonal)
      : distinct(padded_zeros(cells.count(), cells.count())), self(cells.count()) {
    const Index count = cells.count();
    for (Index a = 0; a < count; ++a) {
      for (Index b = 0; b < count; ++b) distinct(a, b) = halves[a * count + b] + halves[b * count + a];
      for (const Index place : indices(cells.rows_of(a))) self[a] += diagonal[cells.order()[place]];
    }
  }

  [[nodiscard]] GroupSums by_group(const Design& design, const Cells& cells, const LabelBits& labels) const {
    std::vector<double> in_x(distinct.columns());
    std::vector<double> in_y(distinct.columns());
    for (Index cell = 0; cell < cells.count(); ++cell)
      (cells.labelled_x(labels, cell) ? in_x : in_y)[cell] = 1.0;
    std::vector<double> to_x(cells.count());
    std::vector<double> to_y(cells.count());
    multiply_vector(distinct.view(), in_x.data(), to_x.data());
    multiply_vector(distinct.view(), in_y.data(), to_y.data());
    const auto over = [](const std::vector<double>& marks, const std::vector<double>& sums) {
      return static_cast<double>(std::inner_product(sums.begin(), sums.end(), marks.begin(), 0.0L));
    };
    return {static_cast<double>(design.m_units()),
            static_cast<double>(design.n_units()),
            over(in_x, to_x),
            over(in_y, to_y),
            over(in_x, to_y),
            over(in_x, self),
            over(in_y, self)};
  }

  Matrix distinct;
  /// Each row with itself.
  std::vector<double> self;
};

NullDraws null_draws(const Context& context, const Cells& cells, const CellSums& sums,
                     const MeasureRequest& request) {
  const bool unbiased = request.contrast == Contrast::unbiased;
  const Range own = context.comm.share(request.labelings.count());
  std::vector<double> statistics(own.size());
  parallel_for(context.threads, own.size(), [&](Index i, int /*thread*/) {
    const GroupSums groups = sums.by_group(request.design, cells, request.labelings.draw(own.begin + i));
    statistics[i] = unbiased ? groups.mmd2() : groups.mmd2_biased();
  });
  double size = unbiased ? 0.0 : std::abs(total(sums.self));
  for (const double sum : sums.distinct.values()) size += std::abs(sum);
  return {context.comm.concatenate(std::move(statistics)),
          4.0 * tie_share * size / std::pow(static_cast<double>(request.design.rows()), 2)};
}

Measurement sums_and_draws(const Context& context, const Cells& cells, const MeasureRequest& request,
                           PassResult& pass, Index kernel_number) {
  const auto by_input_row = [&](RowSumWork::Sum which) {
    const std::vector<double> sums =
        context.comm.concatenate(std::move(pass.row_sums[kernel_number * row_sums_each + which]));
    std::vector<double> ordered(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) ordered[cells.order()[i]] = sums[i];
    return ordered;
  };
  Measurement result{{}, {}, by_input_row(with_x), by_input_row(with_y), by_input_row(with_self)};
  result.draws =
      null_draws(context, cells, CellSums(cells, pass.totals[kernel_number], result.with_self), request);
  return result;
}

}  // namespace

std::vector<Measurement> measure_in_bins(const Context& context, const SourcePointer& rows,
                                         const MeasureRequest& request, std::span<const PassKernel> kernels,
                                         const PermutationOptions& options) {
  const Cells cells(request.design, options);
  return by_geometry(kernels, [&](std::span<const PassKernel> part, Index first) {
    const PassPlan plan{.name = fmt::format("bins/{}", first),
                        .row_sums = std::ssize(part) * row_sums_each,
                        .totals = std::vector(part.size(), cells.count() * cells.count()),
                        .faster_way = "--landmarks 256 takes time in proportion to the rows"};
    const Context rest = context.holding(bins_bytes(context, rows->shape(), std::ssize(kernels), options));
    const Metric metric = make_metric(context, *rows, part.front().kernel.geometry(), options.precision);
    const auto work = [&](TileJob& job) {
      const Tile pairs = job.pairs();
      for (Index k = 0; k < std::ssize(part); ++k)
        TileWork(job, request.design, cells, k).add(part[k].kernel, pairs);
    };
    PassResult pass =
        run_pass(context, *row_tiles(rest, select_rows(rows, cells.order()), metric), plan, work);

    std::vector<Measurement> results;
    for (const PassKernel& entry : part) {
      Measurement found = sums_and_draws(context, cells, request, pass, std::ssize(results));
      found.draws.tolerance += tie_share * cancelled_size(entry.kernel, found.with_self);
      add_estimate(request, entry.kernel, kernels.size() == 1, found);
      results.push_back(std::move(found));
    }
    return results;
  });
}

Index bins_bytes(const Context& context, const SourceShape& rows, Index kernels,
                 const PermutationOptions& options) {
  constexpr Index vectors_over_rows = 8;
  const Index cells = rows.rows / std::max<Index>(1, rows.rows / options.bins) + 2;
  const PassPlan plan{.row_sums = kernels * row_sums_each, .totals = std::vector(kernels, cells * cells)};
  const Index numbers =
      vectors_over_rows * rows.rows + (kernels + 1) * (cells * cells + options.permutations + 1);
  return pass_bytes(context, Grid(rows.rows, rows.columns), plan) + numbers * Index{sizeof(double)};
}

}  // namespace mmdkit

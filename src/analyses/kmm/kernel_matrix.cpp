#include "analyses/kmm/kernel_matrix.hpp"

#include <algorithm>
#include <array>

#include "analyses/kmm/series_product.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "engine/tiles/ways.hpp"
#include "kernel/evaluate.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// From this many features on, reading a distance back is quicker than computing it again.
constexpr Index wide_features = 32;

PassPlan product_plan(std::string name) {
  return {
      .name = std::move(name),
      .row_sums = 1,
      .totals = {1},
      .faster_way =
          "that is for each of several passes, while --landmarks 256 takes time in proportion to the rows"};
}

/// An order of the rows that gathers the non-zero entries of a vector into few tile rows, the active ones.
/// They are placed evenly over the grid, so that the ranks keep equal work.
struct Arrangement {
  std::vector<Index> order;
  std::vector<bool> active;
};

Arrangement arrange(const Grid& grid, std::span<const double> vector) {
  std::vector<Index> rows = indices({0, grid.rows()});
  const auto zeros =
      std::stable_partition(rows.begin(), rows.end(), [&](Index row) { return vector[row] != 0.0; });
  const Index tiles = grid.tile_rows();
  const Index active_tiles = divide_up(zeros - rows.begin(), grid.side());
  Arrangement arranged;
  std::array<Index, 2> next{active_tiles * grid.side(), 0};
  for (Index tile = 0; tile < tiles; ++tile) {
    const bool active = divide_up((tile + 1) * active_tiles, tiles) > divide_up(tile * active_tiles, tiles);
    arranged.active.push_back(active);
    for (Index i = 0; i < grid.rows_of(tile).size(); ++i)
      arranged.order.push_back(rows[next[active ? 1 : 0]++]);
  }
  return arranged;
}

class ExactKernelMatrix final : public KernelMatrix {
 public:
  ExactKernelMatrix(SourcePointer rows, Metric metric, const Kernel& kernel, bool repeated,
                    Index most_moments)
      : rows_(std::move(rows)),
        metric_(std::move(metric)),
        kernel_(kernel),
        grid_(rows_->rows(), rows_->columns()),
        repeated_(repeated),
        most_moments_(most_moments) {}

  Product times(const Context& context, std::span<const double> vector, const std::string& name) override {
    if (const auto series = SeriesProduct::plan(context, rows_, metric_, kernel_, vector, most_moments_))
      return by_series(context, *series, vector, name);
    // The order of the rows decides the rounding, so this choice must not look at what is kept.
    const Index used = grid_.rows() - std::ranges::count(vector, 0.0);
    const Index width = rows_->columns();
    if (repeated_ && width >= wide_features && 2 * used * width > wide_features * grid_.rows()) {
      const PassPlan plan = product_plan(name);
      const Context rest = context.holding(pass_bytes(context, grid_, plan));
      if (!kept_) keep_tiles(rest);
      return multiply(context, kept_ ? *kept_ : *row_tiles(rest, rows_, metric_), plan, vector);
    }
    return over_active_tiles(context, arrange(grid_, vector), vector, name);
  }

  [[nodiscard]] bool has_submatrices() const override { return true; }
  Matrix submatrix(const Context& context, const std::vector<Index>& rows) override {
    return kernel_table(context, *tiles_of(context, rows), kernel_);
  }

 private:
  /// The product without the pairs of two rows that are both outside the active tile rows.
  Product over_active_tiles(const Context& context, const Arrangement& arrangement,
                            std::span<const double> vector, const std::string& name) const {
    const std::vector<Index>& order = arrangement.order;
    PassPlan plan = product_plan(name);
    plan.wanted = [&active = arrangement.active, side = grid_.side()](Range rows, Range columns) {
      return active[rows.begin / side] || active[columns.begin / side];
    };
    RowVector arranged(vector.size());
    for (Index i = 0; i < grid_.rows(); ++i) arranged[i] = vector[order[i]];
    const Context rest = context.holding(pass_bytes(context, grid_, plan));
    Product product = multiply(context, *tiles_of(rest, order), plan, arranged);
    for (Index i = 0; i < grid_.rows(); ++i) arranged[order[i]] = product.values[i];
    return {std::move(arranged), product.trace};
  }

  /// The product by a series. The far rows go into active tile rows, whose pairs a pass sums, and the series
  /// gives the other pairs.
  Product by_series(const Context& context, const SeriesProduct& series, std::span<const double> vector,
                    const std::string& name) const {
    const std::string key = name + "/" + series.label();
    const Arrangement arrangement = arrange(grid_, series.far());
    Product product = over_active_tiles(context, arrangement, vector, key + "/pairs");
    std::vector<Index> near;
    for (Index i = 0; i < grid_.rows(); ++i) {
      if (!arrangement.active[i / grid_.side()]) near.push_back(arrangement.order[i]);
    }
    const auto saved = context.journal.recall(context.comm, key);
    const RowVector sums = saved ? from_bytes<RowVector>(*saved) : series.among(context, near, vector);
    end_stage(context, key, [&] { return to_bytes(sums); });
    long double trace = product.trace;
    for (std::size_t i = 0; i < near.size(); ++i) {
      product.values[near[i]] += sums[i];
      trace += vector[near[i]];
    }
    return {std::move(product.values), static_cast<double>(trace)};
  }

  void keep_tiles(const Context& context) {
    const Index second_load = resident_bytes(grid_, metric_, context.comm.size());
    if (2 * second_load <= context.memory_bytes &&
        check_row_tiles(context.holding(second_load), *rows_, metric_))
      kept_ = row_tiles(context, rows_, metric_, /*keep=*/true);
  }

  [[nodiscard]] std::unique_ptr<TileSource> tiles_of(const Context& context,
                                                     const std::vector<Index>& rows) const {
    return row_tiles(context.holding(kept_ ? kept_->held_bytes() : 0), select_rows(rows_, rows), metric_);
  }

  void add_tile(TileJob& job, std::span<const double> vector) const {
    const TileWeights weights{vector.subspan(job.rows.begin, job.rows.size()),
                              vector.subspan(job.columns.begin, job.columns.size())};
    TileSums sums;
    if (!job.sum_without_pairs(kernel_, weights, sums)) sum_pairs(job, weights, sums);
    job.add_to_rows(0, sums.rows.data());
    job.add_to_columns(0, sums.columns.data());
  }

  /// Sums a tile from its distances. A diagonal tile also adds to the trace.
  void sum_pairs(TileJob& job, const TileWeights& weights, TileSums& sums) const {
    const Tile pairs = job.pairs();
    sum_kernel(kernel_, pairs, weights, job.scratch, sums);
    if (pairs.diagonal) {
      double trace = 0.0;
      for (Index i = 0; i < pairs.rows; ++i) {
        const double term = weights.rows[i] * kernel_(pairs.at(i, i));
        sums.rows[i] += term;
        trace += term;
      }
      job.add_to_total(0, {&trace, 1});
    }
  }

  Product multiply(const Context& context, TileSource& tiles, const PassPlan& plan,
                   std::span<const double> vector) const {
    PassResult result = run_pass(context, tiles, plan, [&](TileJob& job) { add_tile(job, vector); });
    return {context.comm.concatenate(std::move(result.row_sums[0])), result.totals[0][0]};
  }

  SourcePointer rows_;
  Metric metric_;
  Kernel kernel_;
  Grid grid_;
  bool repeated_;
  Index most_moments_;
  std::unique_ptr<TileSource> kept_;
};

class FeatureKernelMatrix final : public KernelMatrix {
 public:
  explicit FeatureKernelMatrix(FeatureBlocks& features) : features_(features) {}

  Product times(const Context& context, std::span<const double> vector,
                const std::string& /*name*/) override {
    const FeatureBlocks::WeightedSum sum = features_.weighted_sum(context, vector);
    return {features_.times(context, sum.features), sum.squared_length};
  }

 private:
  FeatureBlocks& features_;
};

}  // namespace

std::unique_ptr<KernelMatrix> exact_kernel_matrix(SourcePointer rows, Metric metric, const Kernel& kernel,
                                                  bool repeated, Index most_moments) {
  return std::make_unique<ExactKernelMatrix>(std::move(rows), std::move(metric), kernel, repeated,
                                             most_moments);
}

Index exact_kernel_bytes(const Context& context, const RowSource& rows, const Metric& metric) {
  const Grid grid(rows.rows(), rows.columns());
  const Index resident = resident_bytes(grid, metric, context.comm.size());
  return pass_bytes(context, grid, product_plan("")) +
         SeriesProduct::bytes(context, rows.rows(), rows.columns()) +
         (rows.root_only() ? resident : std::min(resident, least_streaming_bytes(grid, metric)));
}

std::unique_ptr<KernelMatrix> feature_kernel_matrix(FeatureBlocks& features) {
  return std::make_unique<FeatureKernelMatrix>(features);
}

}  // namespace mmdkit

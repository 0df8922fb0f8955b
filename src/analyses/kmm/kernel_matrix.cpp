#include "analyses/kmm/kernel_matrix.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analyses/kmm/series_product.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "engine/tiles/ways.hpp"
#include "kernel/sums/narrow_sums.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::weighting {
namespace {

constexpr PassSize product_size{.row_sums = 1, .totals = 1};

/// The metric of a solver's moves. Single precision pays for many rows that are too wide for a series, and is
/// safe under the Gaussian kernel, whose values are bounded.
Metric metric_of_moves(Metric metric, const Kernel& kernel, const RowSource& rows) {
  const bool is_safe = kernel.kind == KernelKind::gaussian && metric.geometry == Geometry::squared_distance &&
                       kernel.bandwidth > 1e-9 && kernel.bandwidth < 1e9;
  if (is_safe && rows.rows() >= 4096 && rows.columns() > 12) metric.precision = Precision::float32;
  return metric;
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

KernelMatrix::Product multiply(const Context& context, TileSource& tiles, const Kernel& kernel,
                               std::span<const double> vector, std::string key, WantedTiles wanted = {}) {
  const RowValues weights = listed_values(vector);
  PassResult result = run_pass(
      context, tiles,
      {.key = std::move(key),
       .kernels = {{kernel, {{"product", sum::Weighted{weights}}, {"trace", sum::Trace{weights}}}}},
       .with_diagonal = true,
       .wanted = std::move(wanted),
       .faster_way = "that is for each of several passes, while --landmarks 256 takes time in proportion "
                     "to the rows"});
  return {context.comm.concatenate(result.take("product")), result.take("trace").front()};
}

class ExactKernelMatrix final : public KernelMatrix {
 public:
  ExactKernelMatrix(SourcePointer rows, Metric metric, const Kernel& kernel, bool repeated,
                    Index most_moments)
      : rows_(std::move(rows)),
        metric_(std::move(metric)),
        move_metric_(metric_of_moves(metric_, kernel, *rows_)),
        kernel_(kernel),
        grid_(rows_->rows(), rows_->columns()),
        repeated_(repeated),
        most_moments_(most_moments) {}

  Product times(const Context& context, std::span<const double> vector, const std::string& name) override {
    if (const auto series = SeriesProduct::plan(context, rows_, metric_, kernel_, vector, most_moments_))
      return by_series(context, *series, vector, name);
    return by_pass(context, metric_, vector, name);
  }

  [[nodiscard]] bool is_rough_for_moves() const override {
    return move_metric_.precision != metric_.precision;
  }
  RowVector times_move(const Context& context, std::span<const double> move,
                       const std::string& name) override {
    if (is_rough_for_moves()) {
      RowVector product = by_pass(context, move_metric_, move, name + "/rough").values;
      // A far outlier can overflow in single precision.
      if (std::isfinite(total(product))) return product;
    }
    return times(context, move, name).values;
  }

  [[nodiscard]] bool has_submatrices() const override { return true; }
  Matrix submatrix(const Context& context, const std::vector<Index>& rows) override {
    return kernel_table(context, *tiles_of(context, metric_, rows), kernel_);
  }

 private:
  /// The tiles that are kept are those of the moves.
  Product by_pass(const Context& context, const Metric& metric, std::span<const double> vector,
                  const std::string& name) {
    // The order of the rows decides the rounding, so this choice must not look at what is kept.
    const Index used = grid_.rows() - std::ranges::count(vector, 0.0);
    const Index width = rows_->columns();
    if (repeated_ && metric.precision == move_metric_.precision && width > narrow_features &&
        2 * used * width > narrow_features * grid_.rows()) {
      const Context rest = context.holding(pass_bytes(context, grid_, product_size));
      if (!kept_) keep_tiles(rest);
      return multiply(context, kept_ ? *kept_ : *row_tiles(rest, rows_, metric), kernel_, vector, name);
    }
    return over_active_tiles(context, metric, arrange(grid_, vector), vector, name);
  }

  /// The product without the pairs of two rows that are both outside the active tile rows.
  Product over_active_tiles(const Context& context, const Metric& metric, const Arrangement& arrangement,
                            std::span<const double> vector, const std::string& name) const {
    const std::vector<Index>& order = arrangement.order;
    const auto wanted = [&active = arrangement.active, side = grid_.side()](Range rows, Range columns) {
      return active[rows.begin / side] || active[columns.begin / side];
    };
    RowVector arranged = items_at(vector, order);
    const Context rest = context.holding(pass_bytes(context, grid_, product_size));
    Product product = multiply(context, *tiles_of(rest, metric, order), kernel_, arranged, name, wanted);
    for (Index i = 0; i < grid_.rows(); ++i) arranged[order[i]] = product.values[i];
    return {std::move(arranged), product.trace};
  }

  /// The product by a series. The far rows go into active tile rows, whose pairs a pass sums, and the series
  /// gives the other pairs.
  Product by_series(const Context& context, const SeriesProduct& series, std::span<const double> vector,
                    const std::string& name) const {
    const std::string key = name + "/" + series.label();
    const Arrangement arrangement = arrange(grid_, series.far());
    Product product = over_active_tiles(context, metric_, arrangement, vector, key + "/pairs");
    std::vector<Index> near;
    for (Index i = 0; i < grid_.rows(); ++i) {
      if (!arrangement.active[i / grid_.side()]) near.push_back(arrangement.order[i]);
    }
    const auto saved = context.recall<RowVector>(key);
    const RowVector sums = saved ? *saved : series.among(context, near, vector);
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
        check_row_tiles(context.holding(second_load), *rows_, move_metric_))
      kept_ = row_tiles(context, rows_, move_metric_, /*keep=*/true);
  }

  [[nodiscard]] std::unique_ptr<TileSource> tiles_of(const Context& context, const Metric& metric,
                                                     const std::vector<Index>& rows) const {
    return row_tiles(context.holding(kept_ ? kept_->held_bytes() : 0), select_rows(rows_, rows), metric);
  }

  SourcePointer rows_;
  Metric metric_;
  Metric move_metric_;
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

KernelMatrix::Product partial_product(const Context& context, const SourcePointer& rows, const Metric& metric,
                                      const Kernel& kernel, std::span<const double> vector,
                                      const std::string& name, const WantedTiles& wanted) {
  const Context rest =
      context.holding(pass_bytes(context, Grid(rows->rows(), rows->columns()), product_size));
  return multiply(context, *row_tiles(rest, rows, metric), kernel, vector, name, wanted);
}

Index exact_kernel_bytes(const Context& context, const RowSource& rows, const Metric& metric) {
  const Grid grid(rows.rows(), rows.columns());
  const Index resident = resident_bytes(grid, metric, context.comm.size());
  return pass_bytes(context, grid, product_size) +
         SeriesProduct::bytes(context, rows.rows(), rows.columns()) +
         (rows.root_only() ? resident : std::min(resident, least_streaming_bytes(grid, metric)));
}

std::unique_ptr<KernelMatrix> feature_kernel_matrix(FeatureBlocks& features) {
  return std::make_unique<FeatureKernelMatrix>(features);
}

}  // namespace mmdkit::weighting

#include "analyses/explain/explain.hpp"
#include "data/sources/views.hpp"
#include "engine/distance_sample.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "inference/contrast.hpp"
#include "kernel/leave_out.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// Collective. This rank's rows, tile by tile and then feature by feature, with zeros for missing rows.
std::vector<double> features_by_tile(const Communicator& comm, const RowSource& rows, const Grid& grid) {
  const Range own = grid.block_of(comm.rank(), comm.size());
  const Index features = rows.columns();
  std::vector<double> cargo;
  comm.all_or_none([&] { cargo.resize(own.size() * features * grid.side()); });
  // Reading is collective, so every rank takes as many turns as the one with the most rows.
  for (Index tile = 0; tile < grid.largest_block(comm.size()).size(); ++tile) {
    const Matrix values =
        fetch_rows(comm, rows, indices(tile < own.size() ? grid.rows_of(own.begin + tile) : Range()));
    for (Index j = 0; j < features; ++j) {
      for (Index i = 0; i < values.rows(); ++i) cargo[(tile * features + j) * grid.side() + i] = values(i, j);
    }
  }
  return cargo;
}

/// Fills in a tile's coefficients, and clears both them and the distances wherever there is no pair.
void weigh_tile(const PairWeights& weight, const TileJob& job, const Tile& squared, double* coefficients) {
  const MutableMatrixView distances = squared.view<double>();
  for (Index i = 0; i < squared.side; ++i) {
    for (Index j = 0; j < squared.side; ++j) {
      const bool is_pair = i < squared.rows && j < squared.columns && (!squared.diagonal || i < j);
      coefficients[i * squared.side + j] = is_pair ? weight(job.rows.begin + i, job.columns.begin + j) : 0.0;
      if (!is_pair) distances(i, j) = 0.0;
    }
  }
}

PassPlan selection_plan(const Grid& grid, Index features, Index round) {
  return {.name = fmt::format("selection/{}", round),
          .totals = {features},
          .cargo_bytes_per_tile = grid.side() * features * Index{sizeof(double)},
          .faster_way = "--top-variance and more ranks shorten the selection"};
}

/// Collective. For each feature, the statistic of all the others.
std::vector<double> scores_without_each(const Context& context, const SourcePointer& rows,
                                        const Design& design, const ExplainOptions& options, Index round) {
  const Grid grid(rows->rows(), rows->columns());
  const Index features = rows->columns();
  PassPlan plan = selection_plan(grid, features, round);
  const Context rest =
      context.holding(rows->held_bytes() + pass_bytes(context, grid, plan) + plan.cargo_bytes_per_tile);
  const bool scaled = traits(options.kernel.kind).has_bandwidth();
  TilesAndSample opened =
      tiles_and_sample(rest, rows, make_metric(context, *rows, Geometry::squared_distance), options.seed,
                       scaled ? median_rows : 0);
  const Kernel kernel = contrast_kernel(options.kernel, opened.sample.quantile(0.5));
  const std::vector<double> cargo = features_by_tile(context.comm, *rows, grid);
  plan.cargo = std::as_bytes(std::span(cargo));
  const PairWeights weights(design);
  const auto work = [&](TileJob& job) {
    const Tile squared = job.pairs();
    auto* const coefficients = reinterpret_cast<double*>(job.scratch);
    weigh_tile(weights, job, squared, coefficients);
    std::vector<double> sums(features);
    sum_without_each_feature(kernel, squared, coefficients, reinterpret_cast<const double*>(job.row_cargo),
                             reinterpret_cast<const double*>(job.column_cargo), sums);
    job.add_to_total(0, sums);
  };
  return run_pass(context, *opened.tiles, plan, work).totals.front();
}

}  // namespace

Selection select_features(const Context& context, const SourcePointer& rows, const Design& design,
                          const ExplainOptions& options, Index count) {
  Selection selection{indices({0, rows->columns()}), std::vector<Index>(rows->columns())};
  std::vector<Index>& kept = selection.kept;
  Progress progress(*context.log, "features dropped", rows->columns() - count);
  for (Index round = 1; std::ssize(kept) > count; ++round) {
    const std::vector<double> scores =
        scores_without_each(context, select_columns(rows, kept), design, options, round);
    std::vector<Index> order = indices({0, std::ssize(kept)});
    // Of features that tie, the later one goes first.
    std::ranges::sort(order, std::greater(), [&](Index j) { return std::pair(scores[j], j); });
    order.resize(std::clamp<Index>(std::ssize(kept) / 10, 1, std::ssize(kept) - count));
    for (const Index j : order) selection.dropped_in[kept[j]] = round;
    std::erase_if(kept, [&](Index feature) { return selection.dropped_in[feature] > 0; });
    progress.update(rows->columns() - std::ssize(kept));
    end_round(context);
  }
  return selection;
}

Index selection_bytes(const Context& context, const RowSource& rows) {
  const Grid grid(rows.rows(), rows.columns());
  const PassPlan plan = selection_plan(grid, rows.columns(), 1);
  return pass_bytes(context, grid, plan) + plan.cargo_bytes_per_tile +
         distance_sample_bytes(std::min(rows.rows(), median_rows)) +
         least_tile_bytes(context, rows.shape(), Geometry::squared_distance);
}

}  // namespace mmdkit

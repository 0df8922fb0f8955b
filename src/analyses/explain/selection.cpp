#include "analyses/explain/explain.hpp"
#include "data/sources/views.hpp"
#include "engine/distance_sample.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "inference/contrast.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::explain {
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

PassSize selection_size(const Grid& grid, Index features) {
  return {.totals = features, .cargo_bytes_per_tile = grid.side() * features * Index{sizeof(double)}};
}

/// Collective. For each feature, the statistic of all the others.
std::vector<double> scores_without_each(const Context& context, const SourcePointer& rows,
                                        const Design& design, const ExplainOptions& options, Index round) {
  const Grid grid(rows->rows(), rows->columns());
  const Index features = rows->columns();
  const PassSize size = selection_size(grid, features);
  const Context rest =
      context.holding(rows->held_bytes() + pass_bytes(context, grid, size) + size.cargo_bytes_per_tile);
  const bool scaled = traits(options.kernel.kind).has_bandwidth();
  TilesAndSample opened =
      tiles_and_sample(rest, rows, make_metric(context, *rows, Geometry::squared_distance), options.seed,
                       scaled ? median_rows : 0);
  const Kernel kernel = contrast_kernel(options.kernel, opened.sample.quantile(0.5));
  const std::vector<double> cargo = features_by_tile(context.comm, *rows, grid);
  const PassPlan plan{
      .key = fmt::format("selection/{}", round),
      .kernels = {{kernel, {{"scores", sum::WithoutEachFeature{features, PairWeights(design)}}}}},
      .cargo = std::as_bytes(std::span(cargo)),
      .cargo_bytes_per_tile = size.cargo_bytes_per_tile,
      .faster_way = "--top-variance and more ranks shorten the selection"};
  return run_pass(context, *opened.tiles, plan).take("scores");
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
    // Where features tie, the later one is dropped first.
    std::ranges::sort(order, std::greater(), [&](Index j) { return std::pair(scores[j], j); });
    order.resize(std::clamp<Index>(std::ssize(kept) / 10, 1, std::ssize(kept) - count));
    for (const Index j : order) selection.dropped_in[kept[j]] = round;
    std::erase_if(kept, [&](Index feature) { return selection.dropped_in[feature] > 0; });
    progress.update(rows->columns() - std::ssize(kept));
    end_round(context);
  }
  return selection;
}

}  // namespace mmdkit::explain

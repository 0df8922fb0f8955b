#include "analyses/explain/witness.hpp"

#include "engine/pass.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/evaluate.hpp"

namespace mmdkit {

std::vector<double> witness_values(const Context& context, const SourcePointer& rows, const Design& design,
                                   const Kernel& kernel, Precision precision) {
  std::vector<double> weights(rows->rows());
  for (Index row = 0; row < design.rows(); ++row)
    weights[row] =
        design.weight_of(row) / static_cast<double>(row < design.m() ? design.m_units() : -design.n_units());
  const auto weights_of = [&](Range run) {
    return std::span<const double>(weights).subspan(run.begin, run.size());
  };

  const PassPlan plan{.name = "witness", .row_sums = 1, .wanted = [&](Range tile_rows, Range tile_columns) {
                        return std::min(tile_rows.begin, tile_columns.begin) < design.rows();
                      }};
  const Context rest =
      context.holding(rows->held_bytes() + pass_bytes(context, Grid(rows->rows(), rows->columns()), plan) +
                      3 * rows->rows() * Index{sizeof(double)});
  // The centre comes from the samples alone, since the points may lie anywhere.
  const Metric metric =
      make_metric(context, *select_rows(rows, indices({0, design.rows()})), kernel.geometry(), precision);
  PassResult result = run_pass(context, *row_tiles(rest, rows, metric), plan, [&](TileJob& job) {
    const Tile pairs = job.pairs();
    TileSums sums;
    sum_kernel(kernel, pairs, {weights_of(job.rows), weights_of(job.columns)}, job.scratch, sums);
    for (Index i = 0; pairs.diagonal && i < pairs.rows; ++i)
      sums.rows[i] += weights[job.rows.begin + i] * kernel(pairs.at(i, i));
    job.add_to_rows(0, sums.rows.data());
    job.add_to_columns(0, sums.columns.data());
  });
  return context.comm.concatenate(std::move(result.row_sums.front()));
}

}  // namespace mmdkit

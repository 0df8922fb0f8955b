#include "engine/block_forms.hpp"

#include "engine/tile_sums.hpp"
#include "kernel/algebra/dense.hpp"
#include "kernel/sums/design_sums.hpp"

namespace mmdkit {
namespace {

/// The part of some vectors that belongs to a tile row, with its padding.
MatrixView vectors_of(MatrixView vectors, const Grid& grid, Index tile_row) {
  const Range rows = grid.rows_of(tile_row);
  return vectors.block({0, vectors.rows}, {rows.begin, round_up(rows.end, tile_step)});
}

/// The blocks that a tile row reaches into.
struct BlocksMet {
  BlocksMet(std::span<const Index> all_starts, Range tile_rows)
      : starts(all_starts),
        rows(tile_rows),
        first(std::ranges::upper_bound(starts, rows.begin) - starts.begin() - 1),
        count(std::ranges::lower_bound(starts, rows.end) - starts.begin() - first) {}

  /// The rows of the k-th of these blocks, counted within the tile.
  [[nodiscard]] Range part(Index k) const {
    const Range common = intersect({starts[first + k], starts[first + k + 1]}, rows);
    return {common.begin - rows.begin, common.end - rows.begin};
  }

  std::span<const Index> starts;
  Range rows;
  Index first;
  Index count;
};

/// Adds the sums of u_ki values_ij v_kj over each pair of blocks to the totals from `first` on.
void add_by_blocks(std::span<const Index> starts, const Tile& values, MatrixView u, MatrixView v,
                   const Grid& grid, const TileJob& job, ExactSums& totals, Index first) {
  const BlocksMet down(starts, grid.rows_of(job.at.row));
  const BlocksMet across(starts, grid.rows_of(job.at.column));
  // A tile may lie on either side of the diagonal. The totals of one later block stand together.
  const bool is_below = job.at.row > job.at.column;
  const BlocksMet& earlier = is_below ? across : down;
  const BlocksMet& later = is_below ? down : across;
  std::vector<double>& found = job.workspace.terms;
  found.resize(down.count * across.count);
  alignas(64) std::array<double, max_tile_side> by_column;
  for (Index a = 0; a < down.count; ++a) {
    column_forms(values, down.part(a), u, v, by_column.data());
    for (Index b = 0; b < across.count; ++b) {
      const Range part = across.part(b);
      found[is_below ? a * across.count + b : b * down.count + a] =
          std::reduce(by_column.begin() + part.begin, by_column.begin() + part.end);
    }
  }
  for (Index k = 0; k < later.count; ++k) {
    const Index block = later.first + k;
    totals.add(
        std::span(found).subspan(k * earlier.count, std::min(earlier.count, block + 1 - earlier.first)),
        first + block_pairs(block) + earlier.first);
  }
}

/// U and V such that a tile of Q'B + B'Q is U'V.
std::array<MatrixView, 2> sides_of(MatrixView factors, const Grid& grid, TilePosition at) {
  const Index rank = factors.rows / 3;
  return {vectors_of(factors.row_block({0, 2 * rank}), grid, at.row),
          vectors_of(factors.row_block({rank, 3 * rank}), grid, at.column)};
}

/// Adds Q'B + B'Q to the pairs i < j of a tile.
void centre_tile(MatrixView factors, const Grid& grid, TilePosition at, const Tile& values) {
  const MutableMatrixView view = values.view<double>();
  const auto [down, across] = sides_of(factors, grid, at);
  add_transposed_product(down, across, view);
  if (!values.diagonal) return;
  for (Index i = 0; i < values.rows; ++i) std::fill_n(&view(i, 0), i + 1, 0.0);
}

}  // namespace

void add_tile_to(const sum::BlockForms& sum, const Tile& values, const Grid& grid, const TileJob& job,
                 ExactSums& totals) {
  add_by_blocks(sum.starts, values, vectors_of(sum.vectors, grid, job.at.row),
                vectors_of(sum.vectors, grid, job.at.column), grid, job, totals, 0);
}

void add_tile_to(const sum::TwoTables& sum, const Tile& values, const Grid& grid, const TileJob& job,
                 ExactSums& totals) {
  const auto& [own, other] = sum.centrings;
  const Index tile_bytes = grid.tile_bytes(Precision::float64);
  std::byte* const scratch = sum.scratch + 2 * tile_bytes * job.thread;
  centre_tile(own.factors, grid, job.at, values);
  const Tile second =
      kernel_values(sum.kernel, sum.tiles->tile(job.at, job.column_cargo, scratch), scratch + tile_bytes);
  centre_tile(other.factors, grid, job.at, second);
  const Index pairs = block_pairs(std::ssize(sum.starts) - 1);
  totals.add(multiply_tiles(values, own.scale, second, other.scale), 2 * pairs);

  std::array<double, max_tile_side> ones;
  ones.fill(1.0);
  const MatrixView unweighted{ones.data(), 1, max_tile_side, max_tile_side};
  add_by_blocks(sum.starts, values, unweighted, unweighted, grid, job, totals, 0);
  const auto [down, across] = sides_of(sum.low_rank, grid, job.at);
  add_by_blocks(sum.starts, second, down, across, grid, job, totals, pairs);
}

}  // namespace mmdkit

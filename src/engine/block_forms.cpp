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

/// Adds the sums of u_ki values_ij v_kj over each pair of blocks to the totals.
void add_by_blocks(std::span<const Index> starts, const Tile& values, MatrixView u, MatrixView v,
                   const Grid& grid, const TileJob& job, ExactSums& totals) {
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
        block_pairs(block) + earlier.first);
  }
}

/// Calls visit(i, j, subject) for each pair of a tile whose rows have the same subject.
template <typename Visit>
void for_pairs_of_subjects(const sum::TwoTables& sum, const Grid& grid, TilePosition at, const Visit& visit) {
  if (sum.centrings.front().of_subjects.size() == sum.subjects.size()) return;  // Each has one row.
  const BlocksMet down(sum.starts, grid.rows_of(at.row));
  const BlocksMet across(sum.starts, grid.rows_of(at.column));
  for (const Index block : indices(
           intersect({down.first, down.first + down.count}, {across.first, across.first + across.count}))) {
    const Range columns = across.part(block - across.first);
    for (const Index i : indices(down.part(block - down.first))) {
      const Index subject = sum.subjects[down.rows.begin + i];
      for (Index j = at.row == at.column ? i + 1 : columns.begin; j < columns.end; ++j) {
        if (sum.subjects[across.rows.begin + j] == subject) visit(i, j, subject);
      }
    }
  }
}

/// Centres the pairs i < j of a tile, but does not scale them.
void centre_tile(const sum::TwoTables& sum, const sum::TwoTables::Centring& centring, const Grid& grid,
                 TilePosition at, const Tile& values) {
  const Index rank = centring.factors.rows / 3;
  const MutableMatrixView view = values.view<double>();
  add_transposed_product(vectors_of(centring.factors.row_block({0, 2 * rank}), grid, at.row),
                         vectors_of(centring.factors.row_block({rank, 3 * rank}), grid, at.column), view);
  for_pairs_of_subjects(
      sum, grid, at, [&](Index i, Index j, Index subject) { view(i, j) -= centring.of_subjects[subject]; });
  if (!values.diagonal) return;
  for (Index i = 0; i < values.rows; ++i) std::fill_n(&view(i, 0), i + 1, 0.0);
}

}  // namespace

void add_tile_to(const sum::BlockForms& sum, const Tile& values, const Grid& grid, const TileJob& job,
                 ExactSums& totals) {
  add_by_blocks(sum.starts, values, vectors_of(sum.vectors, grid, job.at.row),
                vectors_of(sum.vectors, grid, job.at.column), grid, job, totals);
}

void add_tile_to(const sum::TwoTables& sum, const Tile& values, const Grid& grid, const TileJob& job,
                 ExactSums& totals) {
  const auto& [own, other] = sum.centrings;
  const Index tile_bytes = grid.tile_bytes(Precision::float64);
  std::byte* const scratch = sum.scratch + 2 * tile_bytes * job.thread;
  centre_tile(sum, own, grid, job.at, values);
  const Tile second =
      kernel_values(sum.kernel, sum.tiles->tile(job.at, job.column_cargo, scratch), scratch + tile_bytes);
  centre_tile(sum, other, grid, job.at, second);
  const auto [own_squares, other_squares] = multiply_tiles(values, own.scale, second, other.scale);
  double within = 0.0;
  for_pairs_of_subjects(sum, grid, job.at, [&](Index i, Index j, Index /*subject*/) {
    within += std::exchange(values.view<double>()(i, j), 0.0);
  });
  totals.add(std::array{own_squares, other_squares, within}, sum.totals() - 3);

  std::array<double, max_tile_side> ones;
  ones.fill(1.0);
  const MatrixView unweighted{ones.data(), 1, max_tile_side, max_tile_side};
  add_by_blocks(sum.starts, values, unweighted, unweighted, grid, job, totals);
}

}  // namespace mmdkit

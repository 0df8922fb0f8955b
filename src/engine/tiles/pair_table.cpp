#include "engine/tiles/pair_table.hpp"

#include "data/sources/views.hpp"
#include "engine/pass.hpp"
#include "kernel/sums/evaluate.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

class TableTiles final : public TileSource {
 public:
  TableTiles(MatrixView table, std::vector<Index> row_list, Index features, Precision precision)
      : TileSource(Grid(std::ssize(row_list), features)),
        table_(table),
        row_list_(std::move(row_list)),
        precision_(precision) {}

  [[nodiscard]] Index held_bytes() const override { return std::ssize(row_list_) * Index{sizeof(Index)}; }
  [[nodiscard]] bool keeps_tiles() const override { return true; }

  Tile tile(TilePosition at, const std::byte* /*column_load*/, std::byte* scratch) override {
    const Tile tile = grid().tile(at, precision_, scratch);
    const Index* const rows = &row_list_[grid().rows_of(at.row).begin];
    const Index* const columns = &row_list_[grid().rows_of(at.column).begin];
    with_real(precision_, [&]<typename Real>(Real /*zero*/) {
      const View<Real> out = tile.view<Real>();
      for (Index i = 0; i < out.rows; ++i) {
        const std::span<const double> from = table_.row(rows[i]);
        for (Index j = tile.diagonal ? i : 0; j < out.columns; ++j)
          out(i, j) = static_cast<Real>(from[columns[j]]);
      }
    });
    return tile;
  }

 private:
  MatrixView table_;
  std::vector<Index> row_list_;
  Precision precision_;
};

/// Fills in the mirror images of one tile row's tiles.
void mirror(const Grid& grid, Index tile_row, Matrix& table) {
  const Range rows = grid.rows_of(tile_row);
  for (Index k = 0; k < grid.reach(tile_row); ++k) {
    const Range columns = grid.rows_of((tile_row + k) % grid.tile_rows());
    for (Index j = columns.begin; j < columns.end; ++j) {
      for (Index i = rows.begin; i < (k == 0 ? j : rows.end); ++i) table(j, i) = table(i, j);
    }
  }
}

/// `fill` writes each tile's part of the table, or for a diagonal tile its upper half.
Matrix symmetric_table(const Context& context, TileSource& tiles,
                       const std::function<void(const VisitedTile&, MutableMatrixView)>& fill) {
  const Grid& grid = tiles.grid();
  const Communicator& comm = context.comm;
  Matrix table;
  comm.all_or_none([&] { table = Matrix(grid.rows(), grid.rows()); });
  visit_tiles(context, tiles,
              [&](const VisitedTile& job) { fill(job, table.view().block(job.rows, job.columns)); });
  for (int owner = 0; owner < grid.owners(comm.size()); ++owner) {
    const Range rows = grid.rows_of(grid.block_of(owner, comm.size()));
    comm.broadcast_in_place(
        std::as_writable_bytes(table.values().subspan(rows.begin * grid.rows(), rows.size() * grid.rows())),
        owner);
  }
  parallel_for(context.threads, grid.tile_rows(),
               [&](Index tile_row, int /*thread*/) { mirror(grid, tile_row, table); });
  return table;
}

}  // namespace

Matrix pair_table(const Context& context, TileSource& tiles) {
  return symmetric_table(context, tiles, [](const VisitedTile& job, MutableMatrixView out) {
    const Tile& pairs = job.pairs;
    for (Index i = 0; i < out.rows; ++i) {
      for (Index j = pairs.diagonal ? i : 0; j < out.columns; ++j) out(i, j) = pairs.at(i, j);
    }
  });
}

Matrix pair_table(const Context& context, TileSource& tiles, RowList rows) {
  std::vector<Index> order = indices({0, std::ssize(rows)});
  const auto row_of = [&](Index i) { return rows[i]; };
  std::ranges::sort(order, {}, row_of);
  const auto within = [&](Range run) {
    return std::span(std::ranges::lower_bound(order, run.begin, {}, row_of),
                     std::ranges::lower_bound(order, run.end, {}, row_of));
  };
  Matrix table(std::ssize(rows), std::ssize(rows));
  visit_tiles(context, tiles, [&](const VisitedTile& job) {
    const std::span<Index> columns = within(job.columns);
    for (const Index i : within(job.rows)) {
      for (const Index j : columns) {
        if (job.pairs.diagonal && rows[j] < rows[i]) continue;
        table(i, j) = table(j, i) = job.pairs.at(rows[i] - job.rows.begin, rows[j] - job.columns.begin);
      }
    }
  });
  return table;
}

Matrix kernel_table(const Context& context, TileSource& tiles, const Kernel& kernel) {
  return symmetric_table(context, tiles, [&](const VisitedTile& job, MutableMatrixView out) {
    const Tile& pairs = job.pairs;
    const MatrixView values = kernel_values(kernel, pairs, job.scratch).view<double>();
    for (Index i = 0; i < out.rows; ++i) {
      std::ranges::copy(values.row(i), out.row(i).begin());
      if (pairs.diagonal) out(i, i) = kernel(pairs.at(i, i));
    }
  });
}

std::unique_ptr<TileSource> table_tiles(MatrixView table, std::vector<Index> row_list, Index features,
                                        Precision precision) {
  return std::make_unique<TableTiles>(table, std::move(row_list), features, precision);
}

SourcePointer select_samples(SourcePointer rows, const std::vector<Index>& row_list, Geometry geometry) {
  if (is_given(geometry)) rows = select_columns(std::move(rows), row_list);
  return select_rows(std::move(rows), row_list);
}

}  // namespace mmdkit

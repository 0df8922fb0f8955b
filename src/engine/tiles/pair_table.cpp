#include "engine/tiles/pair_table.hpp"

#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/sums/evaluate.hpp"
#include "kernel/sums/narrow_sums.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// The costs of looking a distance up and of making its two entries in a table, in features of computing it.
constexpr double look_up_cost = 24.0;
constexpr double table_entry_cost = 200.0;
static_assert(look_up_cost > narrow_features, "narrow rows must keep their own way of summing");

/// The tiles of some rows of a pair_table, which must outlive them. `features` and `precision` are those of
/// the rows that it was made from, so that the tiles are the very ones that those rows would give.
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

SourcePointer select_samples(SourcePointer rows, const std::vector<Index>& row_list, Geometry geometry) {
  if (is_given(geometry)) rows = select_columns(std::move(rows), row_list);
  return select_rows(std::move(rows), row_list);
}

SharedRows::SharedRows(const Context& context, SourcePointer rows, Metric metric, double pairs_wanted)
    : rows_(std::move(rows)), metric_(std::move(metric)) {
  const Index count = rows_->rows();
  const Index table_bytes = count * count * Index{sizeof(double)};
  const Index row_bytes = count * rows_->columns() * Index{sizeof(double)};
  // Half of the memory is left for the subsets' own work.
  const Index budget = context.memory_bytes / 2;
  const auto features = static_cast<double>(rows_->columns());
  const double all_pairs = 0.5 * static_cast<double>(count) * static_cast<double>(count);
  const bool table_pays =
      pairs_wanted * (features - look_up_cost) >= all_pairs * (features + table_entry_cost);
  if (table_pays && table_bytes <= budget) {
    held_bytes_ = table_bytes;
    const Context rest = context.holding(table_bytes);
    table_ = pair_table(rest, *row_tiles(rest, rows_, metric_));
  } else if (row_bytes <= budget) {
    held_bytes_ = row_bytes;
    rows_ = matrix_source(copy_rows(context, *rows_, indices({0, count})));
  }
  local_ = held_bytes_ > 0;
}

std::unique_ptr<TileSource> SharedRows::subset(const Context& context, std::vector<Index> row_list) const {
  const Index features = is_given(metric_.geometry) ? std::ssize(row_list) : rows_->columns();
  if (table_.rows() > 0)
    return std::make_unique<TableTiles>(table_.view(), std::move(row_list), features, metric_.precision);
  return row_tiles(context, select_samples(rows_, row_list, metric_.geometry), metric_);
}

DistanceSample SharedRows::sample(const Context& context, std::uint64_t seed, Index count) const {
  const auto all = table_.rows() > 0 ? subset(context, indices({0, rows_->rows()})) : nullptr;
  return sample_distances(context, rows_, metric_, seed, count, all.get());
}

}  // namespace mmdkit


#include <utility>

#include "engine/tiles/ways.hpp"
#include "kernel/pairs/products.hpp"
#include "kernel/sums/narrow_sums.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

constexpr Index pack_step = 16;
/// Reading and packing so many values takes about a tenth of a second.
constexpr Index values_in_round = Index{1} << 23;
constexpr Index least_wide_features = 512;

PackedRows packed_shape(const Grid& grid, const Metric& metric) {
  return metric.packed(grid.side(), std::ssize(metric.centre));
}

/// Rows are read a few megabytes at a time, so that they are still in cache when they are packed.
Index staging_rows(const Grid& grid, const Metric& metric) {
  const Index rows = round_up(divide_up(Index{1} << 19, std::ssize(metric.centre)), pack_step);
  return std::min(rows, grid.tile_rows() * grid.side());
}

/// Each turn of reading shuffled rows goes through much of their file, so there are few turns if the
/// `spare_bytes` allow it.
Index shuffled_staging_rows(const Grid& grid, const Metric& metric, int ranks, Index spare_bytes) {
  constexpr Index turns = 8;
  const Index row_bytes = (std::ssize(metric.centre) + 2) * Index{sizeof(double)};
  const Index rows = std::min(grid.largest_block(ranks).size() * grid.side() / turns,
                              std::min(spare_bytes, Index{256} << 20) / row_bytes);
  return std::max(rows - rows % pack_step, staging_rows(grid, metric));
}

class ResidentTiles final : public TileSource {
 public:
  ResidentTiles(const Context& context, const RowSource& rows, const Metric& metric, bool keep,
                bool is_shuffled)
      : TileSource(metric.grid(rows.rows())),
        geometry_(metric.geometry),
        shape_(packed_shape(grid(), metric)),
        own_(grid().block_of(context.comm.rank(), context.comm.size())),
        keep_(keep),
        held_bytes_(resident_bytes(grid(), metric, context.comm.size())) {
    const Index tile_bytes = grid().tile_bytes(metric.precision);
    if (keep) held_bytes_ += grid().slots(grid().largest_block(context.comm.size())) * tile_bytes;
    context.comm.all_or_none([&] {
      block_ = Buffer<std::byte>(own_.size() * shape_.bytes());
      if (keep) cache_ = Buffer<std::byte>(grid().slots(own_) * tile_bytes);
      if (keep) cached_.resize(grid().slots(own_));
    });
    const Index spare_bytes = context.memory_bytes - held_bytes_;
    // Wide rows that any thread can read are fetched one by one, and so as quickly in any order.
    if (rows.columns() >= least_wide_features &&
        !context.comm.any(rows.readers() == Readers::main_thread ||
                          (rows.root_only() && context.comm.size() > 1))) {
      read_on_all_threads(context.holding(held_bytes_), rows, metric);
    } else {
      read_in_turns(context, rows, metric, is_shuffled ? spare_bytes : 0);
    }
  }

  [[nodiscard]] Index held_bytes() const override { return held_bytes_; }
  [[nodiscard]] bool keeps_tiles() const override { return keep_; }

  Load load(const Communicator& comm) override {
    const Index all_tiles = grid().tile_rows() * (grid().tile_rows() + 1) / 2;
    if (keep_ && comm.sum(std::count(cached_.begin(), cached_.end(), 1)) == all_tiles) return {};
    return {block_.span(), shape_.bytes()};
  }

  Tile tile(TilePosition at, const std::byte* column_load, std::byte* scratch) override {
    const Index slot = grid().slot(own_, at);
    const Tile tile = grid().tile(at, shape_.precision,
                                  keep_ ? &cache_[slot * grid().tile_bytes(shape_.precision)] : scratch);
    if (keep_ && std::exchange(cached_[slot], 1) == 1) return tile;
    compute_pairs(geometry_, packed(at.row - own_.begin), packed_at(column_load), tile);
    return tile;
  }

  std::optional<std::array<PackedRows, 2>> narrow_rows(TilePosition at,
                                                       const std::byte* column_load) override {
    if (shape_.depth > narrow_features) return {};
    return std::array{packed(at.row - own_.begin), packed_at(column_load)};
  }

 private:
  PackedRows packed_at(const std::byte* memory) const {
    PackedRows rows = shape_;
    rows.memory = const_cast<std::byte*>(memory);
    return rows;
  }

  [[nodiscard]] PackedRows packed(Index own_tile) const {
    return packed_at(&block_[own_tile * shape_.bytes()]);
  }

  /// Packs pack_step rows, or fewer and then zeros, from row `first` of this rank's block on.
  void pack(MatrixView values, Index first, const Metric& metric) const {
    const Index side = grid().side();
    pack_rows(values, metric.centre, {first % side, first % side + pack_step}, true, packed(first / side));
  }

  void read_on_all_threads(const Context& context, const RowSource& rows, const Metric& metric) {
    const int threads = reading_threads(context, rows, pack_step * rows.columns() * Index{sizeof(double)});
    const Range own_rows = grid().rows_of(own_);
    // Two threads that begin one tile row together would both clear its fresh pages.
    const bool takes_tile_rows = own_.size() >= 4 * threads;
    const std::vector<Range> runs =
        runs_of({0, own_.size() * grid().side()}, takes_tile_rows ? grid().side() : pack_step);
    context.comm.all_or_none([&] {
      Matrix staging(threads * pack_step, rows.columns());
      LocalWork work(context);
      parallel_for(threads, std::ssize(runs), [&](Index i, int thread) {
        for (const Range step : runs_of(runs[i], pack_step)) {
          if (thread == 0) work.update();
          const Range present = intersect({own_rows.begin + step.begin, own_rows.begin + step.end}, own_rows);
          const MutableMatrixView values =
              staging.view().row_block({thread * pack_step, thread * pack_step + present.size()});
          rows.read(indices(present), {0, rows.columns()}, values);
          pack(values, step.begin, metric);
        }
      });
    });
  }

  void read_in_turns(const Context& context, const RowSource& rows, const Metric& metric, Index spare_bytes) {
    const Index side = grid().side();
    const Range own_rows = grid().rows_of(own_);
    Matrix staging;
    context.comm.all_or_none([&] {
      staging =
          Matrix(shuffled_staging_rows(grid(), metric, context.comm.size(), spare_bytes), rows.columns());
    });
    const Index turns_in_round = divide_up(values_in_round, staging.rows() * staging.columns());
    // Reading is collective, so every rank takes as many turns as the one with the most rows.
    for (Index at = 0; at < grid().largest_block(context.comm.size()).size() * side; at += staging.rows()) {
      if (at / staging.rows() % turns_in_round == turns_in_round - 1) end_round(context);
      const Range padded = intersect({at, at + staging.rows()}, {0, own_.size() * side});
      const Range present = intersect({own_rows.begin + at, own_rows.begin + at + staging.rows()}, own_rows);
      fetch_rows(context.comm, rows, indices(present), {0, rows.columns()},
                 staging.view().row_block({0, present.size()}));
      const auto pack_step_of = [&](Index step, int /*thread*/) {
        const Index first = step * pack_step;
        pack(staging.view().row_block(intersect({first, first + pack_step}, {0, present.size()})), at + first,
             metric);
      };
      context.comm.all_or_none(
          [&] { parallel_for(context.threads, padded.size() / pack_step, pack_step_of); });
    }
  }

  Geometry geometry_;
  PackedRows shape_;
  Range own_;
  bool keep_;
  Index held_bytes_;
  Buffer<std::byte> block_;
  Buffer<std::byte> cache_;
  std::vector<char> cached_;
};

}  // namespace

std::unique_ptr<TileSource> resident_tiles(const Context& context, const RowSource& rows,
                                           const Metric& metric, bool keep, bool is_shuffled) {
  return std::make_unique<ResidentTiles>(context, rows, metric, keep && rows.columns() > narrow_features,
                                         is_shuffled);
}

Index resident_bytes(const Grid& grid, const Metric& metric, int ranks) {
  return grid.blocks_held(ranks) * grid.largest_block(ranks).size() * packed_shape(grid, metric).bytes() +
         staging_rows(grid, metric) * (std::ssize(metric.centre) + 2) * Index{sizeof(double)};
}

}  // namespace mmdkit

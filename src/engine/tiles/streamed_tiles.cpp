
#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "engine/tiles/ways.hpp"
#include "kernel/pairs/products.hpp"
#include "kernel/sums/narrow_sums.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

constexpr Index piece_depth = 8 * slab_depth;

PackedRows piece_shape(const Grid& grid, const Metric& metric) {
  return metric.packed(grid.side(), std::min(piece_depth, std::ssize(metric.centre)));
}

Index streaming_bytes(const Grid& grid, const Metric& metric, Index band) {
  const PackedRows piece = piece_shape(grid, metric);
  return band * band * grid.tile_bytes(metric.precision) + 2 * band * piece.bytes() +
         piece.side * piece.depth * Index{sizeof(double)};
}

Index widest_band(const Grid& grid, const Metric& metric, Index memory_bytes) {
  // A stopped run loses the batch in hand, so a batch is kept to some 10^11 multiply-adds.
  const Index most_tiles = (Index{1} << 37) / (grid.side() * grid.side() * std::ssize(metric.centre));
  Index band = 1;
  while (band < std::min<Index>(32, grid.tile_rows()) && band * band < std::max<Index>(16, most_tiles) &&
         streaming_bytes(grid, metric, band + 1) <= memory_bytes) {
    ++band;
  }
  return band;
}

class StreamedTiles final : public TileSource {
 public:
  StreamedTiles(const Context& context, SourcePointer rows, const Metric& metric)
      : TileSource(metric.grid(rows->rows())),
        context_(context),
        rows_(std::move(rows)),
        metric_(metric),
        shape_(piece_shape(grid(), metric)),
        band_(widest_band(grid(), metric, context.memory_bytes)) {
    context.comm.all_or_none([&] {
      tiles_ = Buffer<std::byte>(band_ * band_ * grid().tile_bytes(metric.precision));
      pieces_ = Buffer<std::byte>(2 * band_ * shape_.bytes());
      staging_ = Matrix(shape_.side, shape_.depth);
    });
  }

  [[nodiscard]] Index held_bytes() const override { return streaming_bytes(grid(), metric_, band_); }
  [[nodiscard]] Index band() const override { return band_; }

  void prepare(std::span<const TilePosition> batch, int threads) override {
    if (is_narrow()) {
      place_pieces(batch);
      for (const auto& [tile_row, piece] : packed_)
        read_piece(grid().rows_of(tile_row), {0, shape_.depth}, threads, piece);
      return;
    }
    slots_.clear();
    for (const TilePosition at : batch) slots_.emplace(std::pair(at.row, at.column), std::ssize(slots_));
    std::vector<char> marked(batch.size());
    for_each_piece(batch, threads, [&](Index i, const PackedRows& a, const PackedRows& b, Piece piece) {
      marked[i] = multiply_rows(metric_.geometry, a, b, piece, built_up(batch[i])) ? 1 : 0;
    });
    std::vector<TilePosition> repairs;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (marked[i] != 0) repairs.push_back(batch[i]);
    }
    for_each_piece(repairs, threads, [&](Index i, const PackedRows& a, const PackedRows& b, Piece piece) {
      repair_distances(a, b, piece, built_up(repairs[i]));
    });
  }

  Tile tile(TilePosition at, const std::byte* /*column_load*/, std::byte* scratch) override {
    if (!is_narrow()) return built_up(at);
    const Tile tile = grid().tile(at, metric_.precision, scratch);
    compute_pairs(metric_.geometry, packed_.at(at.row), packed_.at(at.column), tile);
    return tile;
  }

  std::optional<std::array<PackedRows, 2>> narrow_rows(TilePosition at,
                                                       const std::byte* /*column_load*/) override {
    if (!is_narrow()) return {};
    return std::array{packed_.at(at.row), packed_.at(at.column)};
  }

 private:
  using PieceWork = std::function<void(Index, const PackedRows&, const PackedRows&, Piece)>;

  /// Narrow rows are one piece, and their tiles are made when they are asked for.
  [[nodiscard]] bool is_narrow() const { return shape_.depth <= narrow_features; }

  Tile built_up(TilePosition at) {
    const Index slot = slots_.at({at.row, at.column});
    return grid().tile(at, metric_.precision, &tiles_[slot * grid().tile_bytes(metric_.precision)]);
  }

  void place_pieces(std::span<const TilePosition> batch) {
    packed_.clear();
    for (const TilePosition at : batch) {
      for (const Index tile_row : {at.row, at.column}) {
        const auto [entry, added] = packed_.emplace(tile_row, shape_);
        if (added) entry->second.memory = &pieces_[(std::ssize(packed_) - 1) * shape_.bytes()];
      }
    }
  }

  /// Reads the batch's rows one piece of features at a time, and calls `work` for each tile and piece.
  void for_each_piece(std::span<const TilePosition> batch, int threads, const PieceWork& work) {
    place_pieces(batch);
    const Stopwatch clock;
    for (const Range features : runs_of({0, rows_->columns()}, piece_depth)) {
      for (auto& [tile_row, piece] : packed_) {
        piece.depth = features.size();
        read_piece(grid().rows_of(tile_row), features, threads, piece);
      }
      parallel_for(threads, std::ssize(batch), [&](Index i, int /*thread*/) {
        work(i, packed_.at(batch[i].row), packed_.at(batch[i].column),
             {features.begin == 0, features.end == rows_->columns()});
      });
      if (clock.seconds() < 2.0) continue;
      context_.log->progress(fmt::format("{}/{} features of {}", with_commas(features.end),
                                         with_commas(rows_->columns()), count_of(std::ssize(batch), "tile")));
    }
  }

  void read_piece(Range rows, Range features, int threads, const PackedRows& piece) {
    const MutableMatrixView values = staging_.view().block({0, rows.size()}, {0, features.size()});
    // For a row's first piece, a source may have to compute all of it.
    const Index run = features.begin == 0 ? divide_up(Index{1} << 20, rows_->columns()) : rows.size();
    for (const Range part : runs_of({0, rows.size()}, run)) {
      rows_->read(indices({rows.begin + part.begin, rows.begin + part.end}), features,
                  values.row_block(part));
      reading_.update();
    }
    parallel_for(threads, piece.side / tile_step, [&](Index step, int /*thread*/) {
      const Range part{step * tile_step, (step + 1) * tile_step};
      pack_rows(values.row_block(intersect(part, {0, rows.size()})),
                std::span(metric_.centre).subspan(features.begin), part, features.begin == 0, piece);
    });
  }

  Context context_;
  LocalWork reading_{context_};
  SourcePointer rows_;
  Metric metric_;
  PackedRows shape_;
  Index band_;
  Buffer<std::byte> tiles_;
  Buffer<std::byte> pieces_;
  Matrix staging_;
  std::map<Index, PackedRows> packed_;
  std::map<std::pair<Index, Index>, Index> slots_;
};

}  // namespace

std::unique_ptr<TileSource> streamed_tiles(const Context& context, SourcePointer rows, const Metric& metric) {
  return std::make_unique<StreamedTiles>(context, std::move(rows), metric);
}

Index least_streaming_bytes(const Grid& grid, const Metric& metric) {
  return streaming_bytes(grid, metric, 1);
}

}  // namespace mmdkit

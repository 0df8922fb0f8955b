
#include "engine/tiles/ways.hpp"

namespace mmdkit {
namespace {

constexpr Index most_band_tiles = 16;

bool must_be_sent(const RowSource& gram, int ranks) { return gram.root_only() && ranks > 1; }

class GramTiles final : public TileSource {
 public:
  GramTiles(const Context& context, SourcePointer gram, const Grid& tiling)
      : TileSource(tiling),
        gram_(std::move(gram)),
        held_bytes_(gram_tile_bytes(*gram_, tiling, context.comm.size())) {
    const Index tile_bytes = grid().tile_bytes(Precision::float64);
    held_bytes_ -= tile_bytes;
    while (band_ < std::min(most_band_tiles, grid().tile_rows()) &&
           held_bytes_ + (band_ + 1) * (band_ + 1) * tile_bytes <= context.memory_bytes)
      ++band_;
    held_bytes_ += band_ * band_ * tile_bytes;
    context.comm.all_or_none([&] { batch_ = Matrix(band_ * grid().side(), band_ * grid().side()); });
    if (must_be_sent(*gram_, context.comm.size())) {
      const Range own = grid().rows_of(grid().block_of(context.comm.rank(), context.comm.size()));
      gram_ = matrix_source(fetch_rows(context.comm, *gram_, indices(own)));
      first_row_ = own.begin;
    }
  }

  [[nodiscard]] Index held_bytes() const override { return held_bytes_; }
  [[nodiscard]] Index band() const override { return band_; }

  /// Tiles that stand side by side are read together, since files keep rows whole.
  void prepare(std::span<const TilePosition> batch, int /*threads*/) override {
    prepared_.assign(batch.begin(), batch.end());
    std::ranges::sort(prepared_, {}, key);
    for (Index first = 0, end = 1; first < std::ssize(prepared_); first = end++) {
      const TilePosition at = prepared_[first];
      while (end < std::ssize(prepared_) && end % band_ != 0 &&
             key(prepared_[end]) == std::pair(at.row, at.column + end - first))
        ++end;
      const Range rows = grid().rows_of(at.row);
      const Range columns = grid().rows_of({at.column, at.column + end - first});
      gram_->read(indices({rows.begin - first_row_, rows.end - first_row_}), columns,
                  place(first, rows.size(), columns.size()));
    }
  }

  Tile tile(TilePosition at, const std::byte* /*column_load*/, std::byte* scratch) override {
    const Tile tile = grid().tile(at, Precision::float64, scratch);
    const MatrixView values = place(std::ranges::lower_bound(prepared_, key(at), {}, key) - prepared_.begin(),
                                    tile.rows, tile.columns);
    for (Index i = 0; i < tile.rows; ++i)
      std::ranges::copy(values.row(i), tile.view<double>().row(i).begin());
    return tile;
  }

 private:
  static std::pair<Index, Index> key(TilePosition at) { return {at.row, at.column}; }

  /// Where the batch's tile of this number starts.
  MutableMatrixView place(Index number, Index rows, Index columns) {
    const Index top = number / band_ * grid().side();
    const Index left = number % band_ * grid().side();
    return batch_.view().block({top, top + rows}, {left, left + columns});
  }

  SourcePointer gram_;
  Index held_bytes_;
  Index first_row_ = 0;
  Index band_ = 1;
  std::vector<TilePosition> prepared_;
  Matrix batch_;
};

}  // namespace

std::unique_ptr<TileSource> gram_tiles(const Context& context, const SourcePointer& gram, const Grid& grid) {
  return std::make_unique<GramTiles>(context, gram, grid);
}

Index gram_tile_bytes(const RowSource& gram, const Grid& grid, int ranks) {
  const Index own_rows = must_be_sent(gram, ranks) ? grid.rows_of(grid.largest_block(ranks)).size() : 0;
  return grid.tile_bytes(Precision::float64) + own_rows * gram.columns() * Index{sizeof(double)};
}

}  // namespace mmdkit

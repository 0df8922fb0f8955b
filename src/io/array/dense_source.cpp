#include "io/array/dense_source.hpp"

#include <optional>

#include "base/error.hpp"
#include "base/memory_budget.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr Index double_bytes = sizeof(double);
/// The values in one read from the file: enough to hide the cost of the call, few enough to stay in cache.
constexpr Index window_values = Index{1} << 17;

/// The positions in a list of rows, in the order of the file.
std::vector<Index> file_order(std::span<const Index> row_list) {
  std::vector<Index> order = indices({0, std::ssize(row_list)});
  if (!std::is_sorted(row_list.begin(), row_list.end())) {
    std::sort(order.begin(), order.end(), [&](Index a, Index b) { return row_list[a] < row_list[b]; });
  }
  return order;
}

/// Reads rows that lie end to end. Runs are read in place; rows that lie close together are read as one
/// window.
void read_plain_rows(const std::shared_ptr<const StoredArray>& array, RowList rows, Range columns,
                     MutableMatrixView out) {
  const Index max_step = 1 + 512 / array->layout().columns;
  const Index max_span = window_values / columns.size();
  const std::vector<Index> order = file_order(rows);
  const auto row = [&](Index at) { return rows[order[at]]; };
  for (Index first = 0, end = 0; first < std::ssize(order); first = end) {
    bool is_run = true;
    for (end = first + 1; end < std::ssize(order); ++end) {
      const Index step = row(end) - row(end - 1);
      if (step > max_step || row(end) - row(first) >= max_span) break;
      is_run = is_run && step == 1 && order[end] == order[end - 1] + 1;
    }
    const Range span{row(first), row(end - 1) + 1};
    if (is_run) {
      array->read(span, columns, out.row_block({order[first], order[first] + span.size()}));
      continue;
    }
    Matrix window(span.size(), columns.size());
    array->read(span, columns, window.view());
    for (Index at = first; at < end; ++at) {
      std::copy_n(window.row(row(at) - span.begin).data(), window.columns(), out.row(order[at]).data());
    }
  }
}

/// Cuts samples x features into bands x panels, so that no tile ends inside a chunk that it could hold.
struct TileGrid {
  Index samples = 0;
  Index features = 0;
  Index band_height = 0;
  Index panel_width = 0;
  /// A stripe is the bands that share their chunks, or else one band.
  Index stripe_height = 0;
  Index chunk_cache_bytes = 0;
  /// A stripe's chunks do not fit the cache.
  bool spills = false;

  [[nodiscard]] Index panels() const { return divide_up(features, panel_width); }
  [[nodiscard]] Range panel(Index number) const {
    return intersect({number * panel_width, (number + 1) * panel_width}, {0, features});
  }
  [[nodiscard]] Range stripe_of(Index sample) const {
    const Index begin = sample - sample % stripe_height;
    return {begin, std::min(samples, begin + stripe_height)};
  }
  [[nodiscard]] Range band_of(Index sample) const {
    const Index begin = sample - sample % stripe_height % band_height;
    return {begin, std::min(stripe_of(sample).end, begin + band_height)};
  }
  [[nodiscard]] Index tile_number(Index sample, Index panel_number) const {
    const Index band =
        sample / stripe_height * divide_up(stripe_height, band_height) + sample % stripe_height / band_height;
    return band * panels() + panel_number;
  }
};

TileGrid plan_tiles(const ArrayLayout& layout, bool transposed, Index cache_bytes) {
  TileGrid grid{layout.rows, layout.columns};
  Index chunk_height = std::max<Index>(1, layout.chunk_rows);
  Index chunk_width = std::max<Index>(1, layout.chunk_columns);
  if (transposed) {
    std::swap(grid.samples, grid.features);
    std::swap(chunk_height, chunk_width);
  }
  // Just short of a page of values: a stride of a whole page would use one set of the CPU's cache.
  const Index wanted_height = std::max<Index>(504, 8000 / grid.features);
  const Index band_values = std::min(cache_bytes, Index{32} << 20) / double_bytes;
  const Index height =
      std::clamp<Index>(band_values / grid.features, 1, std::min(wanted_height, grid.samples));
  grid.stripe_height = std::max(chunk_height, height - height % chunk_height);
  grid.band_height = std::min(height, grid.stripe_height);

  const Index column_bytes = chunk_height * layout.value_bytes;
  const Index stripe_bytes = column_bytes * round_up(grid.features, chunk_width);
  const Index total_bytes = stripe_bytes * divide_up(grid.samples, chunk_height);
  const Index room = std::max(cache_bytes, layout.compressed ? layout.chunk_bytes() : 0);
  grid.spills = layout.compressed && stripe_bytes > room;
  Index width = window_values / grid.band_height;
  if (grid.spills) width = std::min(width, room / column_bytes);
  grid.panel_width = std::min(grid.features, std::max(chunk_width, width - width % chunk_width));

  if (layout.compressed && total_bytes <= room) {
    grid.chunk_cache_bytes = total_bytes;  // A run reads its input several times.
  } else if (grid.spills) {
    grid.chunk_cache_bytes = column_bytes * round_up(grid.panel_width, chunk_width);
  } else if (layout.chunk_rows > 0 && stripe_bytes <= room) {
    grid.chunk_cache_bytes = stripe_bytes;
  }
  return grid;
}

/// Keeps, for each panel of features, the band of samples that was read last. Tiles that would be costly to
/// read again are filed in a scratch file, sample by sample.
class BandedRows {
 public:
  BandedRows(ArrayPointer array, bool transposed, const TileGrid& grid)
      : array_(std::move(array)), transposed_(transposed), grid_(grid), tiles_(grid.panels()) {
    array_->keep_chunks(grid.chunk_cache_bytes);
  }

  [[nodiscard]] Index held_bytes() const {
    // Inflating a chunk takes a buffer for its compressed form, and another to undo a shuffle.
    const Index inflating = array_->layout().compressed ? 2 * array_->layout().chunk_bytes() : 0;
    return grid_.band_height * grid_.features * double_bytes + grid_.chunk_cache_bytes + inflating;
  }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) {
    const std::vector<Index> order = file_order(row_list);
    for (auto first = order.begin(), end = first; first != order.end(); first = end) {
      const Range band = grid_.band_of(row_list[*first]);
      end = std::find_if(first, order.end(), [&](Index at) { return row_list[at] >= band.end; });
      for (Index number = column_range.begin / grid_.panel_width;
           number * grid_.panel_width < column_range.end; ++number) {
        const Range wanted = intersect(grid_.panel(number), column_range);
        const bool reads_singly = is_scattered_ && tiles_[number].band != band && is_filed(band, number);
        if (!reads_singly) load(band, number);
        for (const Index at : std::span(first, end)) {
          const std::span<double> to = out.row(at).subspan(wanted.begin - column_range.begin, wanted.size());
          if (reads_singly) {
            scratch_->read_at(scratch_offset(row_list[at], wanted.begin), std::as_writable_bytes(to));
          } else {
            copy_sample(row_list[at], wanted.begin, to);
          }
        }
      }
    }
    // Shuffled rows, or narrow pieces of wide ones, use little of each tile before it is replaced.
    constexpr Index bearable_excess = 4;
    wasted_values_ =
        std::max<Index>(0, wasted_values_ - bearable_excess * std::ssize(row_list) * column_range.size());
    is_scattered_ = is_scattered_ || wasted_values_ > 2 * grid_.samples * grid_.features;
  }

 private:
  struct Tile {
    Range band;
    Buffer<double> values;
    /// Whether the values lie feature by feature.
    bool is_turned = false;
  };

  /// Copies from the tile that holds the sample and the feature.
  void copy_sample(Index sample, Index first_feature, std::span<double> out) const {
    const Index number = first_feature / grid_.panel_width;
    const Tile& tile = tiles_[number];
    const Index i = sample - tile.band.begin;
    const Index first = first_feature - grid_.panel(number).begin;
    if (tile.is_turned) {
      for (Index j = 0; j < std::ssize(out); ++j) out[j] = tile.values[(first + j) * tile.band.size() + i];
    } else {
      std::copy_n(&tile.values[i * grid_.panel(number).size() + first], out.size(), out.data());
    }
  }

  void load(Range band, Index number) {
    Tile& tile = tiles_[number];
    const Range panel = grid_.panel(number);
    if (tile.band == band) return;
    if (tile.values.size() == 0) tile.values = Buffer<double>(grid_.band_height * panel.size());
    wasted_values_ += band.size() * panel.size();
    if (grid_.spills && !is_filed(band, number)) {
      // All the tiles that share some chunks, while those are in the cache.
      for (const Range other : runs_of(grid_.stripe_of(band.begin), grid_.band_height))
        read_tile(other, number);
    }
    if (!is_filed(band, number)) return read_tile(band, number);
    tile.band = {};
    scratch_->read_at(scratch_offset(band.begin, panel.begin),
                      std::as_writable_bytes(tile.values.span().first(band.size() * panel.size())));
    tile.band = band;
    tile.is_turned = false;
  }

  void read_tile(Range band, Index number) {
    Tile& tile = tiles_[number];
    const Range panel = grid_.panel(number);
    const auto [rows, columns] = transposed_ ? std::pair(panel, band) : std::pair(band, panel);
    tile.band = {};
    array_->read(rows, columns, {tile.values.data(), rows.size(), columns.size(), columns.size()});
    tile.band = band;
    tile.is_turned = transposed_;
    if (!grid_.spills && !is_scattered_) return;

    if (!scratch_) scratch_.emplace(Descriptor::scratch_on_disk());
    for (const Range run : runs_of(band, divide_up(window_values, panel.size()))) {
      Matrix samples(run.size(), panel.size());
      for (Index i = 0; i < run.size(); ++i) copy_sample(run.begin + i, panel.begin, samples.row(i));
      scratch_->write_at(scratch_offset(run.begin, panel.begin), std::as_bytes(samples.values()));
    }
    filed_.resize(grid_.tile_number(grid_.samples - 1, grid_.panels()));
    filed_[grid_.tile_number(band.begin, number)] = true;
  }

  [[nodiscard]] bool is_filed(Range band, Index number) const {
    return !filed_.empty() && filed_[grid_.tile_number(band.begin, number)];
  }

  [[nodiscard]] Index scratch_offset(Index sample, Index feature) const {
    const Range band = grid_.band_of(sample);
    const Range panel = grid_.panel(feature / grid_.panel_width);
    return (band.begin * grid_.features + band.size() * panel.begin + (sample - band.begin) * panel.size() +
            feature - panel.begin) *
           double_bytes;
  }

  ArrayPointer array_;
  bool transposed_;
  TileGrid grid_;
  std::vector<Tile> tiles_;
  std::optional<Descriptor> scratch_;
  std::vector<bool> filed_;
  /// The values that were loaded of late, beyond a few times those that were asked for.
  Index wasted_values_ = 0;
  bool is_scattered_ = false;
};

}  // namespace

SourcePointer dense_source(const std::string& name, ArrayPointer array, bool transposed, Index memory_bytes) {
  const ArrayLayout layout = array->layout();
  if (!transposed && layout.chunk_rows == 0) {
    const Readers readers = array->is_thread_safe() ? Readers::any_threads : Readers::main_thread;
    return make_source({layout.rows, layout.columns},
                       std::bind_front(read_plain_rows, std::shared_ptr<const StoredArray>(std::move(array))),
                       readers);
  }
  const TileGrid grid = plan_tiles(layout, transposed, cache_allowance(memory_bytes));
  const auto source = std::make_shared<BandedRows>(std::move(array), transposed, grid);
  if (layout.compressed && source->held_bytes() > memory_bytes) {
    throw resource_error(
        "{} is compressed in chunks of {}, and reading it takes {} on each rank; allow --memory {}, or "
        "rewrite "
        "it once with `mmdkit convert`",
        name, size_text(layout.chunk_bytes()), size_text(source->held_bytes()),
        size_text(generous_cap(source->held_bytes())));
  }
  return make_source({grid.samples, grid.features, source->held_bytes()},
                     std::bind_front(&BandedRows::read, source));
}

}  // namespace mmdkit

#include "engine/tiles/row_tiles.hpp"

#include "base/error.hpp"
#include "data/sources/views.hpp"
#include "engine/tiles/ways.hpp"
#include "kernel/pairs/products.hpp"

namespace mmdkit {
namespace {

constexpr Index centre_rows = 32;
constexpr Index centre_columns_at_once = 16384;

/// The rows that set the centre: a few runs from end to end, and so from every group. They are runs because a
/// compressed file is read in chunks.
std::vector<Index> rows_for_centre(Index rows) {
  if (rows <= centre_rows) return indices({0, rows});
  constexpr Index runs = 4;
  constexpr Index run = centre_rows / runs;
  std::vector<Index> chosen;
  for (Index i = 0; i < centre_rows; ++i) chosen.push_back((rows - run) * (i / run) / (runs - 1) + i % run);
  return chosen;
}

/// What the rows that set the centre are like.
struct Glimpse {
  double widest_range = 0.0;
  /// The share of the values that equal their feature's centre, and so are packed as zeros.
  double share_of_zeros = 0.0;
};

/// Each feature's centre is the point of its range that is nearest to zero. Subtracting it makes no value
/// larger, and so costs none its low bits, as the mean of two distant clusters would.
Glimpse find_centre(const RowSource& rows, std::span<double> centre) {
  const std::vector<Index> chosen = rows_for_centre(rows.rows());
  Matrix sample(std::ssize(chosen), std::min(rows.columns(), centre_columns_at_once));
  double widest = 0.0;
  Index zeros = 0;
  for (Index first = 0; first < rows.columns(); first += sample.columns()) {
    const Index count = std::min(sample.columns(), rows.columns() - first);
    rows.read(chosen, {first, first + count}, sample.view().block({0, sample.rows()}, {0, count}));
    for (Index k = 0; k < count; ++k) {
      double low = sample(0, k);
      double high = low;
      for (Index i = 1; i < sample.rows(); ++i) {
        low = std::min(low, sample(i, k));
        high = std::max(high, sample(i, k));
      }
      centre[first + k] = std::clamp(0.0, low, high);
      widest = std::max(widest, high - low);
      for (Index i = 0; i < sample.rows(); ++i) zeros += sample(i, k) == centre[first + k] ? 1 : 0;
    }
  }
  return {widest, static_cast<double>(zeros) / static_cast<double>(sample.rows() * rows.columns())};
}

/// The rows as they are packed, or the squares of given distances.
SourcePointer placed_rows(const Context& context, const SourcePointer& rows, Geometry geometry) {
  if (geometry == Geometry::given_distance) {
    return map_entries(rows, context.threads, [](std::span<double> entries, Index /*first_column*/) {
      for (double& entry : entries) entry *= entry;
    });
  }
  return moves_rows(geometry) ? map_rows(rows, context.threads, std::bind_front(place_row, geometry)) : rows;
}

}  // namespace

Metric uncentred_metric(Geometry geometry, Index features, Precision precision) {
  return {.geometry = geometry,
          .precision = is_given(geometry) ? Precision::float64 : precision,
          .centre = std::vector<double>(features),
          .pairs_features = may_pair_features(geometry, precision, features)};
}

Metric make_metric(const Context& context, const RowSource& rows, Geometry geometry, Precision precision) {
  Metric metric = uncentred_metric(geometry, rows.columns(), precision);
  // The other geometries change with the origin, so their centre stays zero.
  if (geometry != Geometry::squared_distance && geometry != Geometry::manhattan) return metric;
  context.comm.on_root([&] {
    const auto [widest, share_of_zeros] = find_centre(rows, metric.centre);
    // Skipping the zeros of sparser rows saves more than pairs do.
    if (share_of_zeros >= 0.75) metric.pairs_features = false;
    const bool single = precision == Precision::float32;
    if (widest > 0.0 && widest < (single ? 1e-14 : 1e-140)) {
      throw input_error(
          "rows differ by about {:.0e}, whose square is lost in {} precision; multiply the values by a "
          "constant",
          widest, precision_names[precision]);
    }
  });
  context.comm.broadcast(metric.centre);
  metric.pairs_features = !context.comm.any(!metric.pairs_features);
  return metric;
}

bool check_row_tiles(const Context& context, const RowSource& rows, const Metric& metric) {
  const Grid grid = metric.grid(rows.rows());
  const int ranks = context.comm.size();
  if (is_given(metric.geometry)) {
    context.require(gram_tile_bytes(rows, grid, ranks));
    return false;
  }
  const Index resident = resident_bytes(grid, metric, ranks);
  if (resident <= context.memory_bytes) context.log->expect_bytes(context.held_bytes + resident);
  if (rows.root_only()) context.require(resident, "run `mmdkit convert` first, since HDF5 can be streamed");
  context.require(std::min(resident, least_streaming_bytes(grid, metric)));
  return resident + grid.slots(grid.largest_block(ranks)) * grid.tile_bytes(metric.precision) <=
         context.memory_bytes;
}

std::unique_ptr<TileSource> row_tiles(const Context& context, const SourcePointer& stored,
                                      const Metric& metric, bool keep, bool is_shuffled) {
  const SourcePointer rows = placed_rows(context, stored, metric.geometry);
  const bool can_keep = check_row_tiles(context, *rows, metric);
  const Grid grid = metric.grid(rows->rows());
  if (is_given(metric.geometry)) return gram_tiles(context, rows, grid);
  const Index resident = resident_bytes(grid, metric, context.comm.size());
  if (resident > context.memory_bytes) return streamed_tiles(context, rows, metric);
  return resident_tiles(context, *rows, metric, keep && can_keep, is_shuffled);
}

Index least_tile_bytes(const Context& context, const SourceShape& rows, Geometry geometry,
                       Precision precision) {
  const int ranks = context.comm.size();
  const Grid grid(rows.rows, rows.columns);
  if (is_given(geometry)) return gram_tile_bytes(*make_source(rows, {}), grid, ranks);
  const Metric metric = uncentred_metric(geometry, rows.columns, precision);
  const Index resident = resident_bytes(grid, metric, ranks);
  return rows.root_only ? resident : std::min(resident, least_streaming_bytes(grid, metric));
}

}  // namespace mmdkit

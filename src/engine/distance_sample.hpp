#pragma once

#include <map>
#include <memory>
#include <vector>

#include "data/sources/row_source.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// The median bandwidth comes from this many rows, drawn by the seed and blind to the groups.
inline constexpr Index median_rows = 1000;

/// The most scales that are narrower than the kernel's own.
inline constexpr Index most_scales = 10;

/// The rows of a sample, and which of their pairs a test compares.
struct SampledRows {
  /// Ascending.
  std::vector<Index> rows;
  /// If given, each one's stratum. Pairs across strata are left out.
  std::vector<Index> strata;
  /// If given, each one's unit. Pairs within a unit count for quantiles alone.
  std::vector<Index> units;
  /// The source's rows are in another order than in their file.
  bool is_shuffled = false;
};

/// `count` of so many rows, by the seed alone.
SampledRows sample_rows(Index rows, std::uint64_t seed, Index count = median_rows);

/// The non-zero distances between the rows of a sample.
class DistanceSample {
 public:
  DistanceSample() = default;
  /// `within_units` are some of the `squared` distances. `ties` counts the pairs of equal rows of two units.
  DistanceSample(std::vector<double> squared, std::vector<double> within_units, Index ties)
      : squared_(std::move(squared)), within_units_(std::move(within_units)), ties_(ties) {}

  /// The sample is empty only if all rows are equal, and not just the sampled ones.
  [[nodiscard]] bool empty() const { return squared_.empty(); }
  /// A quantile of the distances, or 1 if there are none. It is interpolated linearly between order
  /// statistics, so that a median is the mean of the middle two.
  double quantile(double probability);
  /// How often the bandwidth of a Gaussian kernel can be halved while a row keeps three effective neighbours
  /// among so many `others`, and while that still shows something new.
  [[nodiscard]] Index scales_below(double bandwidth, double others) const;

 private:
  std::vector<double> squared_;
  std::vector<double> within_units_;
  Index ties_ = 0;
  std::map<double, double> known_quantiles_;
};

/// Collective. `all_tiles`, if given, must be those of `rows` and `metric`; they are used when that costs
/// nothing extra, and the result is the same.
DistanceSample sample_distances(const Context& context, const SourcePointer& rows, const Metric& metric,
                                const SampledRows& chosen, TileSource* all_tiles = nullptr);

/// The median of a sample, or 1 with a warning if all rows are equal.
double median_bandwidth(const Context& context, DistanceSample& sample);

/// Collective. The kernel that the options ask for, with the median bandwidth of the rows if they name none.
Kernel settle_kernel(const Context& context, const SourcePointer& rows, const KernelOptions& options,
                     std::uint64_t seed);

/// The memory that a sample of `count` rows takes.
inline Index distance_sample_bytes(Index count) { return 2 * count * count * Index{sizeof(double)}; }

struct TilesAndSample {
  std::unique_ptr<TileSource> tiles;
  DistanceSample sample;
};

/// Collective. Does row_tiles and sample_distances together, on the same distances where that is quicker.
/// Without chosen rows it takes no sample. `for_many_passes` keeps the tiles if they fit.
TilesAndSample tiles_and_sample(const Context& context, const SourcePointer& rows, const Metric& metric,
                                const SampledRows& chosen, bool for_many_passes = false);
/// Collective. The same with `count` rows that the seed chooses.
inline TilesAndSample tiles_and_sample(const Context& context, const SourcePointer& rows,
                                       const Metric& metric, std::uint64_t seed, Index count,
                                       bool for_many_passes = false) {
  return tiles_and_sample(context, rows, metric, sample_rows(rows->rows(), seed, count), for_many_passes);
}

}  // namespace mmdkit

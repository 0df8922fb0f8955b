#pragma once

#include <map>
#include <memory>
#include <vector>

#include "data/sources/row_source.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

/// The median bandwidth comes from this many rows, drawn by the seed and blind to the groups.
inline constexpr Index median_rows = 1000;

/// The non-zero distances between the rows of a sample.
class DistanceSample {
 public:
  explicit DistanceSample(std::vector<double> squared = {}) : squared_(std::move(squared)) {}

  /// The sample is empty only if all rows are equal, and not just the sampled ones.
  [[nodiscard]] bool empty() const { return squared_.empty(); }
  /// A quantile of the distances, or 1 if there are none. It is interpolated linearly between order
  /// statistics, so that a median is the mean of the middle two.
  double quantile(double probability);

 private:
  std::vector<double> squared_;
  std::map<double, double> known_quantiles_;
};

/// Collective. Samples `count` rows. `all_tiles`, if given, must be those of `rows` and `metric`; they are
/// used when that costs nothing extra, and the result is the same.
DistanceSample sample_distances(const Context& context, const SourcePointer& rows, const Metric& metric,
                                std::uint64_t seed, Index count = median_rows,
                                TileSource* all_tiles = nullptr);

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

/// Collective. Does row_tiles and sample_distances together, on the same distances where that is quicker. A
/// count of 0 takes no sample. `for_many_passes` keeps the tiles if they fit.
TilesAndSample tiles_and_sample(const Context& context, const SourcePointer& rows, const Metric& metric,
                                std::uint64_t seed, Index count, bool for_many_passes = false);

}  // namespace mmdkit

#pragma once

#include <memory>

#include "engine/landmarks/feature_blocks.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

inline constexpr Index max_landmarks = 4096;

/// Throws a usage error for a number of landmarks out of range; 0 means none.
void validate_landmarks(Index count);

/// Collective. Nystrom features on `count` rows of a source, which the seed alone chooses:
///
///     f(x) = V k(L, x), where V k(L, L) V' = I, so that f(x).f(y) = k(x, L) k(L, L)^-1 k(L, y).
///
/// That is the kernel projected on the span of the landmarks L, and is exact if x or y is one of them. A row
/// costs O(count (d + count)).
///
/// The energy kernel, and the linear one for contrasts, are positive only on weights that sum to zero. Their
/// features span the differences between landmarks, and are fit for such weights alone.
std::shared_ptr<const FeatureMap> landmark_features(const Context& context, const RowSource& rows,
                                                    const Metric& metric, const Kernel& kernel, Index count,
                                                    std::uint64_t seed);

struct LandmarkBytes {
  /// The largest width that the features can have.
  Index width = 0;
  /// The bytes needed while landmark_features works.
  Index setup = 0;
  /// The bytes of the map, and of FeatureBlocks that keep nothing.
  Index blocks = 0;
};

/// Collective. The memory that `count` landmarks among such rows take.
LandmarkBytes landmark_bytes(const Context& context, const SourceShape& rows, Geometry geometry, Index count);

}  // namespace mmdkit

#pragma once

#include <map>
#include <vector>

#include "engine/distance_sample.hpp"
#include "inference/design.hpp"

namespace mmdkit::twosample {

/// What many tests among the same rows share of one geometry.
struct KnownPairs {
  Metric metric;
  /// The numbers of all pairs, or empty if they are not kept.
  Matrix table;
};

/// Some rows whose pairs are needed again after a test. Their pairs become known if the test has kept them.
struct WantedPairs {
  std::vector<Index> rows;
  std::map<Geometry, KnownPairs> known;
};

/// The rows of one test, X first, and the way to their pairs.
struct PooledRows {
  SourcePointer values;
  Precision precision = Precision::float64;
  /// If set, the rows are the listed ones among those whose pairs are known.
  const std::map<Geometry, KnownPairs>* known = nullptr;
  std::vector<Index> row_list;
  /// The rows that set the centre, so that a pair has the same bits in any selection of them.
  SourcePointer centred_on = values;

  /// The memory of the source, unless the owner of the known pairs counts it.
  [[nodiscard]] Index held_bytes() const { return known != nullptr ? 0 : values->held_bytes(); }
  /// The listed rows, in the order of the list.
  [[nodiscard]] PooledRows select(const PackedIndices& rows, Geometry geometry) const;
  /// Collective. The tiles, and the distances among any chosen rows. The context holds the source.
  [[nodiscard]] TilesAndSample tiles(const Context& context, Geometry geometry,
                                     const SampledRows& chosen = {}) const;
};

/// Whether so many units in so many strata leave the pairs within those enough to go by. In small strata,
/// such as matched pairs, a difference shows only in what the strata have in common.
bool strata_are_large(Index units, Index strata);

/// The number of the design's strata that have units, if they are large, and otherwise 1.
Index large_strata(const Design& design);

/// Tells a sample of a design's rows which of their pairs the test compares.
void mark_compared_pairs(const Design& design, SampledRows& chosen);

}  // namespace mmdkit::twosample

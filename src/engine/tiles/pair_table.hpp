#pragma once

#include <memory>

#include "data/sources/row_source.hpp"
#include "engine/distance_sample.hpp"

namespace mmdkit {

/// Collective. All tiles as one symmetric N x N matrix, on every rank. The caller checks that it fits.
Matrix pair_table(const Context& context, TileSource& tiles);
/// Collective. The symmetric N x N matrix of kernel values, on every rank. The caller checks that it fits.
Matrix kernel_table(const Context& context, TileSource& tiles, const Kernel& kernel);

/// The listed rows, and of a Gram matrix those columns too.
SourcePointer select_samples(SourcePointer rows, const std::vector<Index>& row_list, Geometry geometry);

/// Rows of which many subsets are analysed, as in all pairs of groups or repeated subsamples. As far as the
/// memory allows, every rank keeps the distances, or else the rows, so that a subset costs no reading and no
/// communication. A subset's tiles have the same bits whatever is kept.
class SharedRows {
 public:
  /// Collective. `pairs_wanted` is the number of pairs in all subsets together.
  SharedRows(const Context& context, SourcePointer rows, Metric metric, double pairs_wanted);

  /// Whether subsets can be tasks for single threads. If not, subset() is collective.
  [[nodiscard]] bool local() const { return local_; }
  [[nodiscard]] Index held_bytes() const { return held_bytes_; }
  [[nodiscard]] const Metric& metric() const { return metric_; }
  [[nodiscard]] std::unique_ptr<TileSource> subset(const Context& context, std::vector<Index> row_list) const;
  /// Collective. The sample of distances that sample_distances takes of all the rows.
  [[nodiscard]] DistanceSample sample(const Context& context, std::uint64_t seed, Index count) const;

 private:
  SourcePointer rows_;
  Metric metric_;
  Matrix table_;
  bool local_ = false;
  Index held_bytes_ = 0;
};

}  // namespace mmdkit

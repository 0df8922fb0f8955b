#pragma once

#include <optional>

#include "analyses/kmm/feasible_set.hpp"
#include "engine/landmarks/feature_blocks.hpp"
#include "engine/tiles/tile_source.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit::weighting {

/// The part of a product with the Gaussian kernel's matrix that lies between the rows near their mean, by a
/// GaussianSeries: in time linear in the rows, and as exact as a pass over their pairs.
class SeriesProduct {
 public:
  /// Collective. The quickest series for a vector, if with a pass for the far rows it beats a pass for all.
  /// The choice depends on neither the layout nor the instruction set. The series has at most `most_moments`,
  /// each of which takes FeatureBlocks::sum_bytes_per_term.
  static std::optional<SeriesProduct> plan(const Context& context, const SourcePointer& rows,
                                           const Metric& metric, const Kernel& kernel,
                                           std::span<const double> vector, Index most_moments);

  /// 1 for each row that is beyond the reach of the series, and otherwise 0.
  [[nodiscard]] const RowVector& far() const { return far_; }
  /// A key that tells this series apart from others for the same rows.
  [[nodiscard]] std::string label() const;

  /// Collective. For each listed row, none of which may be far, the sum over them all of K_ij vector_j.
  [[nodiscard]] RowVector among(const Context& context, const std::vector<Index>& listed,
                                std::span<const double> vector) const;

  /// Collective. The most memory that planning and using a series take beside its moments.
  static Index bytes(const Context& context, Index rows, Index features);

 private:
  SourcePointer rows_;
  /// The map that centres the rows and divides them by the bandwidth.
  std::shared_ptr<const FeatureMap> map_;
  Index degree_ = 0;
  double reach_ = 0.0;
  RowVector far_;
};

}  // namespace mmdkit::weighting

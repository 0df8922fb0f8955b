#pragma once

#include <optional>

#include "analyses/kmm/feasible_set.hpp"
#include "engine/landmarks/feature_blocks.hpp"
#include "engine/tiles/tile_source.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

/// The part of a product with the Gaussian kernel's matrix that lies between the rows near their mean, by a
/// GaussianSeries: in time linear in the rows, and as exact as a pass over their pairs.
class SeriesProduct {
 public:
  struct Limits {
    /// Of the series, which takes FeatureBlocks::sum_bytes_per_term for each.
    Index most_moments = 0;
    /// The error that a kernel value may have, in units of the one that rounding gives it.
    double slack = 1.0;
  };
  /// Collective. The quickest series for a vector, if with a pass for the far rows it beats a pass for all.
  /// That depends on neither the layout nor the instruction set.
  static std::optional<SeriesProduct> plan(const Context& context, const SourcePointer& rows,
                                           const Metric& metric, const Kernel& kernel,
                                           std::span<const double> vector, Limits limits);

  /// 1 for each row that is beyond the reach of the series, and otherwise 0.
  [[nodiscard]] const RowVector& far() const { return far_; }
  /// Tells it apart from other series for the same rows.
  [[nodiscard]] std::string label() const;

  /// Collective. For each listed row, none of which may be far, the sum over them all of K_ij vector_j.
  [[nodiscard]] RowVector among(const Context& context, const std::vector<Index>& listed,
                                std::span<const double> vector) const;

  /// Collective. The most that planning and using one take beside its moments.
  static Index bytes(const Context& context, Index rows, Index features);

 private:
  SourcePointer rows_;
  /// Centres them, and divides by the bandwidth.
  std::shared_ptr<const FeatureMap> map_;
  Index degree_ = 0;
  double reach_ = 0.0;
  RowVector far_;
};

}  // namespace mmdkit

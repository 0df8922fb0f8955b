#pragma once

#include <span>
#include <vector>

#include "data/sources/row_source.hpp"
#include "mmdkit/kmm.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Means are given less `origin`, which keeps their low bits when the values are far from zero.
struct ColumnMoments {
  std::vector<double> origin;
  std::vector<double> mean;
  std::vector<double> weighted_mean;
  /// Unweighted, over rows - 1; exactly 0 for a constant column.
  std::vector<double> variance;
};

/// Collective. One sweep over the rows.
ColumnMoments column_moments(const Context& context, const SourcePointer& rows,
                             std::span<const double> weights);

/// Collective.
std::vector<FeatureBalance> feature_balance(const Context& context, const SourcePointer& train,
                                            const SourcePointer& test, std::span<const double> weights);

}  // namespace mmdkit

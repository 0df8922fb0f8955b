#pragma once

#include "analyses/explain/explain.hpp"

namespace mmdkit {

/// Collective. Each feature's own test under its own median bandwidth, on shared labelings, with adjusted
/// p-values and the largest statistic first. The features are read a block at a time.
std::vector<FeatureEffect> test_features(const Context& context, const RowSource& rows, const Design& design,
                                         const ExplainOptions& options);

}  // namespace mmdkit

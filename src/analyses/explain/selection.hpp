#pragma once

#include "analyses/explain/explain.hpp"

namespace mmdkit {

/// Collective. Backward elimination (Song et al. 2007) down to `count` features. Each round takes the median
/// bandwidth of those that are left, and drops the tenth whose removal leaves the largest statistic. All
/// rounds together evaluate the kernel about 5 N^2 d times.
Selection select_features(const Context& context, const SourcePointer& rows, const Design& design,
                          const ExplainOptions& options, Index count);

}  // namespace mmdkit

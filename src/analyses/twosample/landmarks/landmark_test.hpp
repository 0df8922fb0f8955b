#pragma once

#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/sums/measure.hpp"

namespace mmdkit::twosample {

/// Collective. The measurements of each kernel's Nystrom approximation on R landmarks, in O(N R (d + R +
/// labelings)) time. The landmarks are drawn blind to the groups, so the level stays exact. The context holds
/// the rows.
std::vector<Measurement> measure_on_landmarks(const Context& context, const SourcePointer& rows,
                                              const MeasureRequest& request, const KernelPlan& plan,
                                              const PermutationOptions& options);

/// Collective. The least memory that this takes, without that of any bins.
Index landmark_test_bytes(const Context& context, const SourceShape& rows, Geometry geometry,
                          const PermutationOptions& options, bool with_unit_sums);

}  // namespace mmdkit::twosample

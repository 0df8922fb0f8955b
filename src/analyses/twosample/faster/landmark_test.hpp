#pragma once

#include "analyses/twosample/sums/measure.hpp"

namespace mmdkit {

/// With subjects, every rank holds the mean features of each unit.
inline constexpr Index max_landmark_units = 20'000;

/// Collective. What `measure` gives for the kernel's Nystrom approximation on R landmarks, in O(N R (d + R +
/// labelings)) time. The landmarks are drawn blind to the groups, so the level stays exact. `name` begins
/// its keys in the journal.
Measurement measure_on_landmarks(const Context& context, const SourcePointer& rows,
                                 const MeasureRequest& request, const Kernel& kernel,
                                 const PermutationOptions& options, const std::string& name);

}  // namespace mmdkit

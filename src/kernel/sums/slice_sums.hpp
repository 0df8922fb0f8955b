#pragma once

#include <array>
#include <span>

namespace mmdkit {

/// The sums of 1, t, t^2 and t^3 over the values in one slice of a line, where t is a value's distance from
/// the slice's middle, in slices.
using SliceSums = std::array<double, 4>;

/// Adds values in any order to the sums of their slices, which have one width and start at `origin`. The
/// values must lie in those slices.
void add_slice_sums(std::span<const double> values, double origin, double width, std::span<SliceSums> slices);

}  // namespace mmdkit

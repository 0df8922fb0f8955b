#pragma once

#include <cstdint>
#include <span>

namespace mmdkit {

/// The median bandwidth of one feature, from the rows that sample_distances would draw, in O(N). 1 if all
/// values are equal.
double line_median(std::span<const double> values, std::uint64_t seed);

}  // namespace mmdkit

#pragma once

#include <cstdint>
#include <span>

#include "base/index.hpp"

namespace mmdkit {

/// The median bandwidth of one feature, in O(N), from the rows that sample_distances would draw. It is 1 if
/// all values are equal.
double line_median(std::span<const double> values, std::uint64_t seed);

inline constexpr Index median_gap_capacity = 1000;

/// The median of the non-zero distances between the values of two ascending samples, pooled, or 0 if all
/// are equal. Exact, for up to `median_gap_capacity` values in all, in a few linear passes.
double median_gap(std::span<const double> first, std::span<const double> second);

}  // namespace mmdkit

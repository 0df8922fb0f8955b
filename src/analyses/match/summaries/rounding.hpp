#pragma once

#include <span>

namespace mmdkit::matching {

/// Where a value that recurs in `b` is one of `a` but for single precision, as 0.10000000149 is 0.1, gives it
/// A's value. Ranks and medians of distances would take such rounding for a difference between the tables.
/// The twins are looked for among the first 2,000 values a side. NaN is passed over.
/// Returns whether it changed any.
bool undo_rounding(std::span<const double> a, std::span<double> b);

}  // namespace mmdkit::matching

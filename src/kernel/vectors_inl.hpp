// Types and helpers of the vector loops. This header is compiled once for each instruction set, so its guard
// toggles as Highway asks.
#if defined(MMDKIT_KERNEL_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MMDKIT_KERNEL_VECTORS_INL
#undef MMDKIT_KERNEL_VECTORS_INL
#else
#define MMDKIT_KERNEL_VECTORS_INL
#endif

#include <hwy/highway.h>

#include "base/index.hpp"

// A loop over registers must be unrolled, or its array of vectors stays in memory.
#define MMDKIT_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::ScalableTag<T>;
template <typename T>
using Vector = hn::Vec<Tag<T>>;
template <typename T>
inline constexpr Index lanes = hn::MaxLanes(Tag<T>());

/// The number of rows in a panel of PackedRows.
template <typename Real>
inline constexpr Index panel_rows = std::max<Index>(4, lanes<Real>);

/// A row's first feature in a slab of PackedRows. Its next ones follow in steps of panel_rows.
template <typename Real>
HWY_INLINE const Real* start_of_row(const Real* slab, Index depth, Index row) {
  return slab + row / panel_rows<Real> * panel_rows<Real> * depth + row % panel_rows<Real>;
}

/// The largest of `count` values, which must fill whole, aligned vectors and not be negative.
template <typename Real>
Real largest_of(const Real* values, Index count) {
  const Tag<Real> tag;
  Vector<Real> largest = hn::Zero(tag);
  for (Index i = 0; i < count; i += lanes<Real>) largest = hn::Max(largest, hn::Load(tag, values + i));
  return hn::GetLane(hn::MaxOfLanes(tag, largest));
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Compiled once for each instruction set, so the guard toggles as Highway asks.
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

/// Rows in a panel of PackedRows.
template <typename Real>
inline constexpr Index panel_rows = std::max<Index>(4, lanes<Real>);

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

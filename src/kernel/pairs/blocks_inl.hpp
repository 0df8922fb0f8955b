// The sums over features of a block of pairs that is held in registers.
#if defined(MMDKIT_KERNEL_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MMDKIT_KERNEL_BLOCKS_INL
#undef MMDKIT_KERNEL_BLOCKS_INL
#else
#define MMDKIT_KERNEL_BLOCKS_INL
#endif

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {

// A block of sums fills up to three quarters of the registers: 24 of AVX-512's 32, or 12 of AVX2's 16.
constexpr Index block_rows = lanes<double> >= 8 ? 8 : 4;

/// How a block goes through the features of a slab: one by one, only through those that its rows of `a` have,
/// or three at a time by Winograd's identity. The first two give the same bits.
enum class Walk { whole, listed, paired };

/// What happens to a block's sums over one slab. A fused step adds each term by multiplying it with 1. That
/// gives the same bits, and gives work to multipliers that would wait for the adders.
enum class Step {
  dot,
  dot_then_distance,
  difference,
  repair,
  absolute,
  minimum,
  fused_absolute,
  fused_minimum
};

constexpr bool is_fused(Step step) { return step == Step::fused_absolute || step == Step::fused_minimum; }

/// Winograd's identity holds two features of `b` in registers at once, and a fused step holds its 1. Either
/// leaves fewer for the sums.
template <Step step, Walk walk>
constexpr Index block_vectors = walk == Walk::paired || is_fused(step) ? 2 : 3;

/// Whether a slab's features are taken in pairs. With few registers, that pays only in a long loop.
constexpr bool takes_pairs(bool pairs_features, Index depth) {
  return pairs_features && depth >= (lanes<double> >= 8 ? 3 : 48);
}

/// Adds the feature at place k of the panels to a block's sums.
template <Step step, Index vectors, typename Real>
HWY_INLINE void add_feature(const Real* a, const Real* const* b, Index k,
                            Vector<Real> (&sums)[block_rows][vectors]) {
  const Tag<Real> tag;
  Vector<Real> right[vectors];
  MMDKIT_UNROLL for (Index c = 0; c < vectors; ++c) right[c] = hn::Load(tag, b[c] + k);
  MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
    const Vector<Real> left = hn::Set(tag, a[k + r]);
    MMDKIT_UNROLL for (Index c = 0; c < vectors; ++c) {
      if constexpr (step == Step::dot || step == Step::dot_then_distance) {
        sums[r][c] = hn::MulAdd(left, right[c], sums[r][c]);
      } else if constexpr (step == Step::difference || step == Step::repair) {
        const Vector<Real> gap = hn::Sub(left, right[c]);
        sums[r][c] = hn::MulAdd(gap, gap, sums[r][c]);
      } else {
        const Vector<Real> term = step == Step::minimum || step == Step::fused_minimum
                                      ? hn::Min(left, right[c])
                                      : hn::Abs(hn::Sub(left, right[c]));
        sums[r][c] =
            is_fused(step) ? hn::MulAdd(term, hn::Set(tag, 1), sums[r][c]) : hn::Add(sums[r][c], term);
      }
    }
  }
}

/// Adds (a0 + b1)(a1 + b0), which by Winograd's identity is a0 b0 + a1 b1 + a0 a1 + b0 b1. That takes one
/// multiplication, and the additions run on units of their own. PackedRows::offsets cancel the last two
/// terms.
template <Index vectors, typename Real>
HWY_INLINE void add_pair(const Real* a, const Real* const* b, Vector<Real> (&sums)[block_rows][vectors]) {
  const Tag<Real> tag;
  Vector<Real> right[2][vectors];
  MMDKIT_UNROLL for (Index c = 0; c < vectors; ++c) {
    right[0][c] = hn::Load(tag, b[c]);
    right[1][c] = hn::Load(tag, b[c] + panel_rows<Real>);
  }
  MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
    const Vector<Real> first = hn::Set(tag, a[r]);
    const Vector<Real> second = hn::Set(tag, a[panel_rows<Real> + r]);
    MMDKIT_UNROLL for (Index c = 0; c < vectors; ++c) sums[r][c] =
        hn::MulAdd(hn::Add(first, right[1][c]), hn::Add(second, right[0][c]), sums[r][c]);
  }
}

/// Adds all features of a slab to a block's sums.
template <Step step, Walk walk, Index vectors, typename Real>
HWY_INLINE void add_features(const Real* a, const Real* (&b)[vectors], Index depth,
                             Vector<Real> (&sums)[block_rows][vectors]) {
  constexpr Index next = panel_rows<Real>;
  if constexpr (walk == Walk::paired) {
    // Taking every third feature plainly keeps the multipliers as busy as the adders.
    for (const Real* const end = a + depth / 3 * 3 * next; a < end; a += 3 * next) {
      add_pair(a, b, sums);
      add_feature<step>(a, b, 2 * next, sums);
      MMDKIT_UNROLL for (const Real*& panel : b) panel += 3 * next;
    }
    if (depth % 3 > 0) add_feature<step>(a, b, 0, sums);
    if (depth % 3 > 1) add_feature<step>(a, b, next, sums);
  } else {
    const Index end = depth * next;
#pragma GCC unroll 2
    for (Index k = 0; k < end; k += next) add_feature<step>(a, b, k, sums);
  }
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

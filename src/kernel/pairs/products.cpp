#include "kernel/pairs/products.hpp"

#include "kernel/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/pairs/products.cpp"
#include <hwy/foreach_target.h>
#include <stdexcept>

#include "kernel/pairs/blocks_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

/// Up to this many features, distances are sums of squared differences, which cost no more than products and
/// do not cancel.
constexpr Index direct_depth = 4;
/// The number of rows of `a` whose slab stays in the second-level cache while `b` passes by.
constexpr Index band_rows = 144;
/// A distance under this fraction of |a|^2 + |b|^2 has lost too many of its bits.
template <typename Real>
constexpr Real suspect_fraction = sizeof(Real) == 8 ? 0x1p-10 : 0x1p-6;

template <typename Real>
struct Slab {
  const Real* a;
  const Real* b;
  Index depth;
  bool first;
  const Real* a_offsets;
  const Real* b_offsets;
  bool pairs_features;
};

/// What a walk works out before it takes the blocks of a slab.
template <Walk walk, typename Real>
struct Preparation {
  Preparation(const Slab<Real>& /*slab*/, const Tile& /*tile*/) {}
};

/// Lists the places in a panel of the features that are not zero in all rows of a block. Returns their
/// number.
template <typename Real>
Index list_features(const Slab<Real>& slab, Index first_row, std::uint16_t* places) {
  const Real* const rows = start_of_row(slab.a, slab.depth, first_row);
  const hn::CappedTag<Real, block_rows> tag;
  Index count = 0;
  for (Index k = 0; k < slab.depth * panel_rows<Real>; k += panel_rows<Real>) {
    auto bits = hn::Zero(tag);
    for (Index r = 0; r < block_rows; r += hn::MaxLanes(tag))
      bits = hn::Or(bits, hn::Load(tag, rows + k + r));
    places[count] = static_cast<std::uint16_t>(k);
    count += hn::AllTrue(tag, hn::Eq(bits, hn::Zero(tag))) ? 0 : 1;
  }
  return count;
}

template <typename Real>
struct Preparation<Walk::listed, Real> {
  Preparation(const Slab<Real>& slab, const Tile& tile) {
    for (Index i = 0; i < tile.rows; i += block_rows)
      counts[i / block_rows] = list_features(slab, i, places[i / block_rows]);
  }

  std::uint16_t places[max_tile_side / block_rows][slab_depth];
  Index counts[max_tile_side / block_rows];
};

template <typename Real>
HWY_INLINE hn::Mask<Tag<Real>> is_marked(Vector<Real> entry) {
  const hn::RebindToSigned<Tag<Real>> bits;
  return hn::RebindMask(Tag<Real>(), hn::Lt(hn::BitCast(bits, entry), hn::Zero(bits)));
}

template <typename Real>
HWY_INLINE bool any_marked(const Real* block, Index side) {
  const Tag<Real> tag;
  Vector<Real> signs = hn::Zero(tag);
  for (Index r = 0; r < block_rows; ++r) {
    for (Index c = 0; c < block_vectors<Step::repair, Walk::whole> * lanes<Real>; c += lanes<Real>)
      signs = hn::Or(signs, hn::Load(tag, block + r * side + c));
  }
  return !hn::AllFalse(tag, is_marked<Real>(signs));
}

/// The innermost loop: the block of the tile at (i, j), over one slab. Lowers `least` to its least distance.
template <Step step, Walk walk, typename Real>
HWY_INLINE void multiply_block(const Slab<Real>& slab, const Preparation<walk, Real>& prepared, Index i,
                               Index j, Real* HWY_RESTRICT block, Index side, Real* least) {
  const Tag<Real> tag;
  constexpr Index vectors = block_vectors<step, walk>;
  const Real* a = start_of_row(slab.a, slab.depth, i);
  const Real* b[vectors];
  Vector<Real> sums[block_rows][vectors];
  MMDKIT_UNROLL for (Index c = 0; c < vectors; ++c) {
    b[c] = start_of_row(slab.b, slab.depth, j + c * lanes<Real>);
    MMDKIT_UNROLL for (auto& row : sums) row[c] = hn::Zero(tag);
  }
  if constexpr (walk == Walk::listed) {
    for (const Index k : std::span(prepared.places[i / block_rows], prepared.counts[i / block_rows]))
      add_feature<step>(a, b, k, sums);
  } else {
    add_features<step, walk>(a, b, slab.depth, sums);
  }
  MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
    MMDKIT_UNROLL for (Index c = 0; c < vectors; ++c) {
      Real* const entries = block + r * side + c * lanes<Real>;
      Vector<Real>& sum = sums[r][c];
      if constexpr (step == Step::repair) {
        // A marked entry is its sum so far with the sign bit set.
        const Vector<Real> old = hn::Load(tag, entries);
        sum = hn::IfThenElse(is_marked<Real>(old), hn::Sub(old, sum), old);
      } else if (!slab.first) {
        sum = hn::Add(sum, hn::Load(tag, entries));
      }
      if constexpr (step == Step::dot_then_distance) {
        const Vector<Real> offsets =
            hn::Add(hn::Set(tag, slab.a_offsets[i + r]), hn::Load(tag, slab.b_offsets + j + c * lanes<Real>));
        sum = hn::NegMulAdd(hn::Set(tag, 2), sum, offsets);
      }
      hn::Store(sum, tag, entries);
      if constexpr (step == Step::dot_then_distance) {
        if (r > 0) sums[0][c] = hn::Min(sums[0][c], sum);
      }
    }
  }
  if constexpr (step == Step::dot_then_distance) {
    MMDKIT_UNROLL for (Index c = 1; c < vectors; ++c) sums[0][0] = hn::Min(sums[0][0], sums[0][c]);
    hn::Store(hn::Min(sums[0][0], hn::Load(tag, least)), tag, least);
  }
}

/// Multiplies all blocks of a tile over one slab. What follows the slab is fetched meanwhile, a little with
/// each block: the next slab, or after the last one the next tile of `b`, which is most often taken next.
template <Step step, Walk walk, typename Real>
HWY_NOINLINE void walk_slab(const Slab<Real> slab, const Tile tile, bool has_next, Real* least) {
  constexpr Index columns = block_vectors<step, walk> * lanes<Real>;
  const Preparation<walk, Real> prepared(slab, tile);
  const Index side = tile.side;
  const Index slab_bytes = side * slab.depth * Index{sizeof(Real)};
  const Index fetch_bytes = round_up(divide_up(slab_bytes, side / block_rows * (side / columns)), 64);
  Index fetched = 0;
  for (Index band = 0; band < tile.rows; band += band_rows) {
    for (Index j = 0; j < tile.columns; j += columns) {
      const Index end = std::min({band + band_rows, tile.rows, tile.diagonal ? j + columns : side});
      for (Index i = band; i < end; i += block_rows) {
        Real* const block = &tile.view<Real>()(i, j);
        if (step == Step::repair && !any_marked(block, side)) continue;
        for (const Index until = std::min(fetched + fetch_bytes, slab_bytes); fetched < until;
             fetched += 64) {
          if (has_next)
            __builtin_prefetch(reinterpret_cast<const char*>(slab.a) + slab_bytes + fetched, 0, 2);
          __builtin_prefetch(reinterpret_cast<const char*>(slab.b) + slab_bytes + fetched, 0, 2);
        }
        if (!slab.first) {
          MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
            for (Index c = 0; c < columns; c += 64 / sizeof(Real))
              __builtin_prefetch(block + r * side + c, 1);
          }
        }
        multiply_block<step>(slab, prepared, i, j, block, side, least);
      }
    }
  }
}

/// Takes the quickest walk that the step allows. Only the choice of the pairs changes any bit, so the first
/// block alone may speak for how sparse the rest are.
template <Step step, typename Real>
void multiply_slab(const Slab<Real> slab, const Tile& tile, bool has_next, Real* least) {
  constexpr bool is_dot = step == Step::dot || step == Step::dot_then_distance;
  if constexpr (is_dot && std::is_same_v<Real, double>) {
    if (takes_pairs(slab.pairs_features, slab.depth))
      return walk_slab<step, Walk::paired>(slab, tile, has_next, least);
  }
  if constexpr (is_dot || step == Step::minimum || step == Step::fused_minimum) {
    std::uint16_t places[slab_depth];
    if (4 * list_features(slab, 0, places) + 16 < 3 * slab.depth)
      return walk_slab<step, Walk::listed>(slab, tile, has_next, least);
  }
  walk_slab<step, Walk::whole>(slab, tile, has_next, least);
}

template <typename Real>
Slab<Real> slab_at(const PackedRows& a, const PackedRows& b, Index feature, Piece piece) {
  return {a.slab<Real>(feature),
          b.slab<Real>(feature),
          std::min(slab_depth, a.depth - feature),
          piece.first && feature == 0,
          a.offsets<Real>(),
          b.offsets<Real>(),
          a.pairs_features};
}

/// The first column of the vector that holds row i's first entry.
template <typename Real>
Index first_column(const Tile& tile, Index i) {
  return tile.diagonal ? i - i % lanes<Real> : 0;
}

template <typename Real>
void fill_diagonal(const Tile& tile, Real value) {
  for (Index i = 0; tile.diagonal && i < tile.rows; ++i) tile.view<Real>()(i, i) = value;
}

/// Replaces suspect distances by -0. A row's distance from itself is known, and is not marked.
template <typename Real>
bool mark_suspects(const Real* a_norms, const Real* b_norms, const Tile& tile) {
  const Tag<Real> tag;
  Vector<Real> signs = hn::Zero(tag);
  fill_diagonal(tile, std::numeric_limits<Real>::max());
  for (Index i = 0; i < tile.rows; ++i) {
    for (Index j = first_column<Real>(tile, i); j < tile.columns; j += lanes<Real>) {
      Real* const entries = &tile.view<Real>()(i, j);
      const Vector<Real> norms = hn::Add(hn::Set(tag, a_norms[i]), hn::Load(tag, b_norms + j));
      const Vector<Real> old = hn::Load(tag, entries);
      const auto suspect = hn::Lt(old, hn::Mul(norms, hn::Set(tag, suspect_fraction<Real>)));
      const Vector<Real> marked = hn::IfThenElse(suspect, hn::Set(tag, -Real{0}), old);
      signs = hn::Or(signs, marked);
      hn::Store(marked, tag, entries);
    }
  }
  fill_diagonal(tile, Real{0});
  return !hn::AllFalse(tag, is_marked<Real>(signs));
}

template <typename Real>
bool multiply_as(bool as_distances, const PackedRows& a, const PackedRows& b, Piece piece, const Tile& tile) {
  const Tag<Real> tag;
  const bool distances = as_distances && piece.last;
  if (distances && piece.first && a.depth <= direct_depth) {
    multiply_slab<Step::difference, Real>(slab_at<Real>(a, b, 0, piece), tile, false, nullptr);
    return false;
  }
  HWY_ALIGN Real least[lanes<Real>];
  hn::Store(hn::Set(tag, std::numeric_limits<Real>::max()), tag, least);
  for (Index k = 0; k < a.depth; k += slab_depth) {
    const bool more = k + slab_depth < a.depth;
    if (distances && !more) {
      multiply_slab<Step::dot_then_distance>(slab_at<Real>(a, b, k, piece), tile, more, least);
    } else {
      multiply_slab<Step::dot>(slab_at<Real>(a, b, k, piece), tile, more, least);
    }
  }
  if (!distances) return false;
  // Most tiles hold no distance that is small even beside their longest rows.
  const Real longest = largest_of(a.norms<Real>(), tile.side) + largest_of(b.norms<Real>(), tile.side);
  const bool clear =
      hn::GetLane(hn::MinOfLanes(tag, hn::Load(tag, least))) > suspect_fraction<Real> * longest;
  return (!clear || tile.diagonal) && mark_suspects(a.norms<Real>(), b.norms<Real>(), tile);
}

/// Turns the sums over all features into squared distances. With s the sum of two rows' minima and t the sum
/// of their totals, Bray and Curtis's distance is (t - 2 s) / t and Jaccard's (t - 2 s) / (t - s). For a row
/// and its copy, s has the very bits of the row's total.
template <typename Real>
void finish_distances(Geometry geometry, const Real* a_totals, const Real* b_totals, const Tile& tile) {
  const Tag<Real> tag;
  const Vector<Real> tiny = hn::Set(tag, std::numeric_limits<Real>::min());
  for (Index i = 0; i < tile.rows; ++i) {
    for (Index j = first_column<Real>(tile, i); j < tile.columns; j += lanes<Real>) {
      Real* const entries = &tile.view<Real>()(i, j);
      Vector<Real> r = hn::Load(tag, entries);
      if (geometry != Geometry::manhattan) {
        const Vector<Real> totals = hn::Add(hn::Set(tag, a_totals[i]), hn::Load(tag, b_totals + j));
        const Vector<Real> whole = geometry == Geometry::jaccard ? hn::Sub(totals, r) : totals;
        r = hn::Div(hn::NegMulAdd(hn::Set(tag, 2), r, totals), hn::Max(whole, tiny));
      }
      hn::Store(hn::Mul(r, r), tag, entries);
    }
  }
}

template <typename Real>
void compare_as(Geometry geometry, const PackedRows& a, const PackedRows& b, Piece piece, const Tile& tile) {
  auto add_slab = geometry == Geometry::manhattan     ? multiply_slab<Step::absolute, Real>
                  : geometry == Geometry::bray_curtis ? multiply_slab<Step::minimum, Real>
                                                      : multiply_slab<Step::dot, Real>;
  // Zen 3, which has no wider vectors, takes minima and differences on its adders.
  if constexpr (HWY_TARGET == HWY_AVX2) {
    if (geometry != Geometry::jaccard && simd_pairs_features())
      add_slab = geometry == Geometry::manhattan ? multiply_slab<Step::fused_absolute, Real>
                                                 : multiply_slab<Step::fused_minimum, Real>;
  }
  for (Index k = 0; k < a.depth; k += slab_depth)
    add_slab(slab_at<Real>(a, b, k, piece), tile, k + slab_depth < a.depth, nullptr);
  if (piece.last) finish_distances(geometry, a.norms<Real>(), b.norms<Real>(), tile);
}

template <typename Real>
void repair_as(const PackedRows& a, const PackedRows& b, Piece piece, const Tile& tile) {
  const Tag<Real> tag;
  for (Index k = 0; k < a.depth; k += slab_depth) {
    multiply_slab<Step::repair, Real>(slab_at<Real>(a, b, k, piece), tile, false, nullptr);
  }
  for (Index i = 0; piece.last && i < tile.rows; ++i) {
    for (Index j = first_column<Real>(tile, i); j < tile.columns; j += lanes<Real>) {
      Real* const entries = &tile.view<Real>()(i, j);
      hn::Store(hn::Abs(hn::Load(tag, entries)), tag, entries);
    }
  }
}

}  // namespace

bool multiply(bool as_distances, const PackedRows& a, const PackedRows& b, Piece piece, const Tile& tile) {
  if (tile.precision == Precision::float32) return multiply_as<float>(as_distances, a, b, piece, tile);
  return multiply_as<double>(as_distances, a, b, piece, tile);
}

void compare_features(Geometry geometry, const PackedRows& a, const PackedRows& b, Piece piece,
                      const Tile& tile) {
  if (tile.precision == Precision::float32) return compare_as<float>(geometry, a, b, piece, tile);
  compare_as<double>(geometry, a, b, piece, tile);
}

void repair(const PackedRows& a, const PackedRows& b, Piece piece, const Tile& tile) {
  if (tile.precision == Precision::float32) return repair_as<float>(a, b, piece, tile);
  repair_as<double>(a, b, piece, tile);
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(multiply);
HWY_EXPORT(compare_features);
HWY_EXPORT(repair);

bool may_pair_features(Geometry geometry, Precision precision, Index features) {
  return simd_pairs_features() && geometry == Geometry::squared_distance && precision == Precision::float64 &&
         features > HWY_STATIC_DISPATCH(direct_depth);
}

bool multiply_rows(Geometry geometry, const PackedRows& a, const PackedRows& b, Piece piece,
                   const Tile& tile) {
  if (is_given(geometry)) throw std::logic_error("a given matrix has no rows to multiply");
  if (is_euclidean(geometry) || geometry == Geometry::dot_product)
    return HWY_DYNAMIC_DISPATCH(multiply)(is_distance(geometry), a, b, piece, tile);
  HWY_DYNAMIC_DISPATCH(compare_features)(geometry, a, b, piece, tile);
  return false;
}

void repair_distances(const PackedRows& a, const PackedRows& b, Piece piece, const Tile& tile) {
  HWY_DYNAMIC_DISPATCH(repair)(a, b, piece, tile);
}

}  // namespace mmdkit
#endif

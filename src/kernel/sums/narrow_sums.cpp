#include "kernel/sums/narrow_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/narrow_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernel/formulas_inl.hpp"
#include "kernel/pairs/blocks_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

static_assert(narrow_features <= slab_depth);

// The exponents of a strip of rows stay in the first-level cache. They are made block by block, and used
// in batches of a few rows.
constexpr Index strip_rows = block_rows;
template <typename Real>
constexpr Index batch_rows = lanes<Real> > 8 ? strip_rows : strip_rows / 2;
template <typename Real>
constexpr Index batch_vectors = batch / batch_rows<Real>;
static_assert(tile_step % (batch_vectors<float> * lanes<float>) == 0 &&
              tile_step % (batch_vectors<double> * lanes<double>) == 0);
/// The largest exponent that is allowed, since rounding an exponent t moves 2^t by about t units in the last
/// place.
template <typename Real>
constexpr double largest_exponent = sizeof(Real) == 8 ? 64.0 : 8.0;

/// The factors, weights and sums of a tile's rows, or of its columns.
template <typename Real>
struct Run {
  Run(const PackedRows& rows, double factor, std::span<const double> own_weights) : side(rows.side) {
    const Tag<Real> tag;
    // Past the end, the last vector stands in.
    const auto place = [&](Index first, Index i) {
      return std::min(first + i * lanes<Real>, side - lanes<Real>);
    };
    for (Index first = 0; first < side; first += batch * lanes<Real>) {
      Batch<Real> values;
      MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) values[i] =
          hn::Mul(hn::Load(tag, rows.offsets<Real>() + place(first, i)),
                  hn::Set(tag, static_cast<Real>(-0.5 * factor)));
      exp2_of<Real>(values);
      MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) hn::Store(values[i], tag, factors + place(first, i));
    }
    std::copy_n(factors, side, weights);
    if (own_weights.empty()) return;
    for (Index i = 0; i < side; i += 4) {
      MMDKIT_UNROLL for (Index r = 0; r < 4; ++r) weights[i + r] *= static_cast<Real>(own_weights[i + r]);
    }
  }

  /// Gives the sums their own factor, and the one that the bare exponential lacks.
  void scale(double* __restrict out) const {
    for (Index i = 0; i < side; i += 4) {
      MMDKIT_UNROLL for (Index r = 0; r < 4; ++r) out[i + r] =
          sums[i + r] * (factors[i + r] * double{exp2_coefficients<Real>()[0]});
    }
  }

  Index side;
  /// Each row's factor g(x), and that factor times the row's weight.
  HWY_ALIGN Real factors[max_tile_side];
  HWY_ALIGN Real weights[max_tile_side];
  HWY_ALIGN Real sums[max_tile_side];
};

template <typename Real>
using Strip = Real[strip_rows][max_tile_side];

template <typename Real>
using ScaledSlab = Real[narrow_features * max_tile_side];

template <typename Real>
void scale_slab(const PackedRows& rows, double factor, ScaledSlab<Real>& scaled) {
  const Tag<Real> tag;
  const Real* const slab = rows.slab<Real>(0);
  for (Index i = 0, end = rows.side * rows.depth; i < end; i += lanes<Real>)
    hn::Store(hn::Mul(hn::Load(tag, slab + i), hn::Set(tag, static_cast<Real>(factor))), tag, scaled + i);
}

/// Fills a strip with the products of some rows of one panel and all rows of a slab.
template <Walk walk, typename Real>
HWY_NOINLINE void find_exponents(const Real* panel, const Real* slab, Index side, Index depth,
                                 Strip<Real>& strip) {
  const Tag<Real> tag;
  constexpr Index vectors = block_vectors<Step::dot, walk>;
  for (Index j = 0; j < side; j += vectors * lanes<Real>) {
    const Real* right[vectors];
    Vector<Real> dots[strip_rows][vectors];
    MMDKIT_UNROLL for (Index c = 0; c < vectors; ++c) {
      right[c] = start_of_row(slab, depth, j + c * lanes<Real>);
      MMDKIT_UNROLL for (auto& row : dots) row[c] = hn::Zero(tag);
    }
    add_features<Step::dot, walk>(panel, right, depth, dots);
    MMDKIT_UNROLL for (Index r = 0; r < strip_rows; ++r) {
      MMDKIT_UNROLL for (Index c = 0; c < vectors; ++c)
          hn::Store(dots[r][c], tag, &strip[r][j + c * lanes<Real>]);
    }
  }
}

/// Sets the sums of batch_rows rows, and adds to those of all columns. If it `stores`, both weights multiply
/// each power, which then goes to `out`.
template <bool stores, typename Real>
HWY_NOINLINE void sum_powers(const Real* HWY_RESTRICT exponents, Index side,
                             const Real* HWY_RESTRICT row_weights, const Real* HWY_RESTRICT column_weights,
                             Real* HWY_RESTRICT row_sums, Real* HWY_RESTRICT column_sums,
                             Real* HWY_RESTRICT out) {
  const Tag<Real> tag;
  Vector<Real> across[batch_rows<Real>];
  MMDKIT_UNROLL for (Vector<Real>& sum : across) sum = hn::Zero(tag);
  for (Index j = 0; j < side; j += batch_vectors<Real> * lanes<Real>) {
    Batch<Real> values;
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) values[i] = hn::Load(
        tag, exponents + i / batch_vectors<Real> * max_tile_side + j + i % batch_vectors<Real> * lanes<Real>);
    exp2_of<Real, /*bare=*/true>(values);
    MMDKIT_UNROLL for (Index c = 0; c < batch_vectors<Real>; ++c) {
      const Index column = j + c * lanes<Real>;
      Vector<Real> down = hn::Load(tag, column_sums + column);
      MMDKIT_UNROLL for (Index r = 0; r < batch_rows<Real>; ++r) {
        const Vector<Real> value = values[r * batch_vectors<Real> + c];
        const Vector<Real> of_column = hn::Load(tag, column_weights + column);
        const Vector<Real> of_row = hn::Set(tag, row_weights[r]);
        if constexpr (stores) {
          const Vector<Real> whole = hn::Mul(value, hn::Mul(of_column, of_row));
          hn::Store(whole, tag, out + r * side + column);
          across[r] = hn::Add(whole, across[r]);
          down = hn::Add(whole, down);
        } else {
          across[r] = hn::MulAdd(value, of_column, across[r]);
          down = hn::MulAdd(value, of_row, down);
        }
      }
      hn::Store(down, tag, column_sums + column);
    }
  }
  MMDKIT_UNROLL for (Index r = 0; r < batch_rows<Real>; ++r) row_sums[r] =
      hn::GetLane(hn::SumOfLanes(tag, across[r]));
}

template <bool stores, typename Real>
bool sum_narrow_as(double sigma, const PackedRows& a, const PackedRows& b, const TileWeights& weights,
                   TileSums& sums, Real* values) {
  const Index side = a.side;
  const double factor = std::numbers::log2e / (sigma * sigma);
  const double longest = largest_of(a.norms<Real>(), side) + largest_of(b.norms<Real>(), side);
  if (!(0.5 * factor * longest <= largest_exponent<Real> && factor < std::numeric_limits<Real>::max()))
    return false;

  Run<Real> rows(a, factor, weights.rows);
  Run<Real> columns(b, factor, weights.columns);
  for (Index i = 0; stores && i < side; ++i) rows.weights[i] *= exp2_coefficients<Real>()[0];
  std::fill_n(columns.sums, side, Real{0});
  // Pairs add values of both sides, which must therefore have one scale.
  HWY_ALIGN ScaledSlab<Real> left;
  HWY_ALIGN ScaledSlab<Real> right;
  scale_slab(a, std::sqrt(factor), left);
  scale_slab(b, std::sqrt(factor), right);
  const auto find = takes_pairs(a.pairs_features, a.depth) ? find_exponents<Walk::paired, Real>
                                                           : find_exponents<Walk::whole, Real>;
  HWY_ALIGN Strip<Real> strip;
  for (Index i = 0; i < side; i += strip_rows) {
    find(start_of_row(left, a.depth, i), right, side, a.depth, strip);
    for (Index r = i; r < i + strip_rows; r += batch_rows<Real>) {
      sum_powers<stores>(strip[r - i], side, rows.weights + r, columns.weights, rows.sums + r, columns.sums,
                         stores ? values + r * side : nullptr);
    }
  }
  if constexpr (stores) {
    std::copy_n(rows.sums, side, sums.rows.begin());
    std::copy_n(columns.sums, side, sums.columns.begin());
  } else {
    rows.scale(sums.rows.data());
    columns.scale(sums.columns.data());
  }
  return true;
}

}  // namespace

bool sum_narrow(double sigma, const PackedRows& a, const PackedRows& b, const TileWeights& weights,
                TileSums& sums, double* values) {
  if (a.precision == Precision::float32)
    return values == nullptr && sum_narrow_as<false, float>(sigma, a, b, weights, sums, nullptr);
  return values == nullptr ? sum_narrow_as<false>(sigma, a, b, weights, sums, values)
                           : sum_narrow_as<true>(sigma, a, b, weights, sums, values);
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(sum_narrow);

bool sum_narrow_gaussian(double sigma, const PackedRows& a, const PackedRows& b, const TileWeights& weights,
                         TileSums& sums) {
  return HWY_DYNAMIC_DISPATCH(sum_narrow)(sigma, a, b, weights, sums, nullptr);
}

bool store_narrow_gaussian(double sigma, const PackedRows& a, const PackedRows& b, const Tile& values,
                           TileSums& sums) {
  return HWY_DYNAMIC_DISPATCH(sum_narrow)(sigma, a, b, {}, sums, values.view<double>().data);
}

}  // namespace mmdkit
#endif

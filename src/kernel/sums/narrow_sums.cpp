#include "kernel/sums/narrow_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/narrow_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernel/formulas_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

static_assert(narrow_features <= slab_depth);

constexpr Tag<double> doubles;
// The exponents of a strip of rows stay in the first-level cache. They are made in blocks that fill three
// quarters of the registers, and used in batches of a few rows.
constexpr Index strip_rows = panel_rows<double>;
constexpr Index block_vectors = 3;
constexpr Index batch_rows = strip_rows / 2;
constexpr Index batch_vectors = batch / batch_rows;
static_assert(tile_step % (block_vectors * lanes<double>) == 0 &&
              tile_step % (batch_vectors * lanes<double>) == 0);
/// The largest exponent that is allowed, since rounding an exponent t moves 2^t by about t units in the last
/// place.
constexpr double largest_exponent = 64.0;

/// The factors and weights of a tile's rows, or of its columns.
struct Run {
  Run(const PackedRows& rows, double factor, std::span<const double> own_weights) {
    // Past the end, the last vector stands in.
    const auto place = [&](Index first, Index i) {
      return std::min(first + i * lanes<double>, rows.side - lanes<double>);
    };
    for (Index first = 0; first < rows.side; first += batch * lanes<double>) {
      Batch<double> values;
      MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) values[i] =
          hn::Mul(hn::Load(doubles, rows.norms<double>() + place(first, i)), hn::Set(doubles, -0.5 * factor));
      exp2_of<double>(values);
      MMDKIT_UNROLL for (Index i = 0; i < batch; ++i)
          hn::Store(values[i], doubles, factors + place(first, i));
    }
    for (Index i = 0; i < rows.side; i += lanes<double>) {
      const auto weight = own_weights.empty() ? hn::Set(doubles, 1.0) : hn::LoadU(doubles, &own_weights[i]);
      hn::Store(hn::Mul(weight, hn::Load(doubles, factors + i)), doubles, weights + i);
    }
  }

  /// Gives the sums their own factor, and the one that the bare exponential lacks.
  void scale(Index count, double* sums) const {
    const auto lacking = hn::Set(doubles, exp2_coefficients<double>()[0]);
    for (Index i = 0; i < count; i += lanes<double>) {
      const auto factor = hn::Mul(hn::Load(doubles, factors + i), lacking);
      hn::Store(hn::Mul(hn::Load(doubles, sums + i), factor), doubles, sums + i);
    }
  }

  /// Each row's factor g(x), and that factor times the row's weight.
  HWY_ALIGN double factors[max_tile_side];
  HWY_ALIGN double weights[max_tile_side];
};

using Strip = double[strip_rows][max_tile_side];

/// Fills a strip with the exponents factor a.b, for the rows a of one panel and all rows b.
HWY_NOINLINE void find_exponents(const double* panel, double factor, const PackedRows& b, Strip& strip) {
  const Index side = b.side;
  const Index end = b.depth * strip_rows;
  const double* const slab = b.slab<double>(0);
  HWY_ALIGN double left[narrow_features * strip_rows];
  for (Index k = 0; k < end; k += lanes<double>)
    hn::Store(hn::Mul(hn::Load(doubles, panel + k), hn::Set(doubles, factor)), doubles, left + k);

  for (Index j = 0; j < side; j += block_vectors * lanes<double>) {
    const double* right[block_vectors];
    Vector<double> dots[strip_rows][block_vectors];
    MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
      right[c] = start_of_row(slab, end / strip_rows, j + c * lanes<double>);
      MMDKIT_UNROLL for (auto& row : dots) row[c] = hn::Zero(doubles);
    }
    for (Index k = 0; k < end; k += strip_rows) {
      MMDKIT_UNROLL for (Index r = 0; r < strip_rows; ++r) {
        MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) dots[r][c] =
            hn::MulAdd(hn::Set(doubles, left[k + r]), hn::Load(doubles, right[c] + k), dots[r][c]);
      }
    }
    MMDKIT_UNROLL for (Index r = 0; r < strip_rows; ++r) {
      MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c)
          hn::Store(dots[r][c], doubles, &strip[r][j + c * lanes<double>]);
    }
  }
}

/// Sets the sums of batch_rows rows, and adds to those of all columns. If it `stores`, both weights multiply
/// each power, which then goes to `out`.
template <bool stores>
HWY_NOINLINE void sum_powers(const double* HWY_RESTRICT exponents, Index side,
                             const double* HWY_RESTRICT row_weights,
                             const double* HWY_RESTRICT column_weights, double* HWY_RESTRICT row_sums,
                             double* HWY_RESTRICT column_sums, double* HWY_RESTRICT out) {
  Vector<double> across[batch_rows];
  MMDKIT_UNROLL for (Vector<double>& sum : across) sum = hn::Zero(doubles);
  for (Index j = 0; j < side; j += batch_vectors * lanes<double>) {
    Batch<double> values;
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) values[i] = hn::Load(
        doubles, exponents + i / batch_vectors * max_tile_side + j + i % batch_vectors * lanes<double>);
    exp2_of<double, /*bare=*/true>(values);
    MMDKIT_UNROLL for (Index c = 0; c < batch_vectors; ++c) {
      const Index column = j + c * lanes<double>;
      Vector<double> down = hn::Load(doubles, column_sums + column);
      MMDKIT_UNROLL for (Index r = 0; r < batch_rows; ++r) {
        const Vector<double> value = values[r * batch_vectors + c];
        const Vector<double> of_column = hn::Load(doubles, column_weights + column);
        const Vector<double> of_row = hn::Set(doubles, row_weights[r]);
        if constexpr (stores) {
          const Vector<double> whole = hn::Mul(value, hn::Mul(of_column, of_row));
          hn::Store(whole, doubles, out + r * side + column);
          across[r] = hn::Add(whole, across[r]);
          down = hn::Add(whole, down);
        } else {
          across[r] = hn::MulAdd(value, of_column, across[r]);
          down = hn::MulAdd(value, of_row, down);
        }
      }
      hn::Store(down, doubles, column_sums + column);
    }
  }
  MMDKIT_UNROLL for (Index r = 0; r < batch_rows; ++r) row_sums[r] =
      hn::GetLane(hn::SumOfLanes(doubles, across[r]));
}

}  // namespace

bool sum_narrow(double sigma, const PackedRows& a, const PackedRows& b, const TileWeights& weights,
                TileSums& sums, double* values) {
  const Index side = a.side;
  const double factor = std::numbers::log2e / (sigma * sigma);
  const double longest = largest_of(a.norms<double>(), side) + largest_of(b.norms<double>(), side);
  if (!(0.5 * factor * longest <= largest_exponent)) return false;

  Run rows(a, factor, weights.rows);
  const Run columns(b, factor, weights.columns);
  if (values != nullptr) {
    for (Index i = 0; i < side; ++i) rows.weights[i] *= exp2_coefficients<double>()[0];
  }
  const auto add_powers = values != nullptr ? sum_powers<true> : sum_powers<false>;
  std::fill_n(sums.columns.begin(), side, 0.0);
  HWY_ALIGN Strip strip;
  for (Index i = 0; i < side; i += strip_rows) {
    find_exponents(start_of_row(a.slab<double>(0), a.depth, i), factor, b, strip);
    for (Index r = 0; r < strip_rows; r += batch_rows)
      add_powers(strip[r], side, rows.weights + i + r, columns.weights, &sums.rows[i + r],
                 sums.columns.data(), values != nullptr ? values + (i + r) * side : nullptr);
  }
  if (values != nullptr) return true;
  rows.scale(side, sums.rows.data());
  columns.scale(side, sums.columns.data());
  return true;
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

#include "kernel/sums/evaluate.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/evaluate.cpp"
#include <hwy/foreach_target.h>

#include "kernel/formulas_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

template <typename Real>
HWY_INLINE void store_as_double(Vector<Real> value, double* out) {
  if constexpr (sizeof(Real) == 8) {
    hn::Store(value, Tag<Real>(), out);
  } else {
    HWY_ALIGN float narrow[lanes<float>];
    hn::Store(value, Tag<float>(), narrow);
    for (Index i = 0; i < lanes<float>; i += lanes<double>) {
      const Tag<double> wide;
      hn::Store(hn::PromoteTo(wide, hn::Load(hn::Rebind<float, Tag<double>>(), narrow + i)), wide, out + i);
    }
  }
}

template <typename Real>
struct StoreLoop {
  const Tile& pairs;
  MutableMatrixView out;

  template <typename Formula>
  HWY_NOINLINE void operator()(const Formula formula) const {
    const Index side = pairs.side;
    const Index stride = out.stride;
    const Index columns = pairs.columns;
    for (Index i = 0; i < pairs.rows; i += batch) {
      const Real* HWY_RESTRICT const from = pairs.view<Real>().row(i).data();
      double* HWY_RESTRICT const to = &out(i, 0);
      for (Index j = pairs.diagonal ? i - i % lanes<Real> : 0; j < columns; j += lanes<Real>) {
        // Kept pairs come from main memory and kept values go there, so the next batch of rows is fetched
        // meanwhile.
        for (Index ahead = 0; ahead < batch * lanes<Real>; ahead += 64 / sizeof(Real))
          __builtin_prefetch(from + batch * (2 * side + j) + ahead);
        Batch<Real> values;
        MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) values[r] =
            hn::Load(Tag<Real>(), from + r * side + j);
        formula(values);
        MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
          if (stride != side) __builtin_prefetch(to + (batch + r) * stride + j, 1);
          store_as_double<Real>(values[r], to + r * stride + j);
        }
      }
    }
  }
};

/// Sums whole vectors, so whatever pads the tile must be zero.
template <bool weighted>
HWY_NOINLINE void sum_tile(const Tile& tile, const TileWeights& weights, TileSums& sums) {
  const Tag<double> tag;
  const Index side = tile.side;
  const Index columns = tile.columns;
  const Index padded = std::min(side, max_tile_side);
  HWY_ALIGN double row_weights[max_tile_side];
  HWY_ALIGN double column_weights[max_tile_side];
  double* HWY_RESTRICT const column_sums = sums.columns.data();
  std::fill_n(column_sums, padded, 0.0);
  if constexpr (weighted) {
    std::fill(std::copy(weights.rows.begin(), weights.rows.end(), row_weights), row_weights + padded, 0.0);
    std::fill(std::copy(weights.columns.begin(), weights.columns.end(), column_weights),
              column_weights + padded, 0.0);
  }
  for (Index i = 0; i < tile.rows; i += batch) {
    const double* HWY_RESTRICT const from = tile.view<double>().row(i).data();
    Batch<double> row_sums;
    MMDKIT_UNROLL for (Vector<double>& sum : row_sums) sum = hn::Zero(tag);
    for (Index j = 0; j < columns; j += lanes<double>) {
      Batch<double> values;
      MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) values[r] = hn::Load(tag, from + r * side + j);
      Vector<double> down = weighted ? hn::Mul(values[0], hn::Set(tag, row_weights[i])) : values[0];
      MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
        if constexpr (weighted) {
          row_sums[r] = hn::MulAdd(values[r], hn::Load(tag, column_weights + j), row_sums[r]);
          if (r > 0) down = hn::MulAdd(values[r], hn::Set(tag, row_weights[i + r]), down);
        } else {
          row_sums[r] = hn::Add(values[r], row_sums[r]);
          if (r > 0) down = hn::Add(values[r], down);
        }
      }
      hn::Store(hn::Add(down, hn::Load(tag, column_sums + j)), tag, column_sums + j);
    }
    MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) sums.rows[i + r] =
        hn::GetLane(hn::SumOfLanes(tag, row_sums[r]));
  }
}

/// Takes up to one batch of rows. The missing ones get the weight 0.
template <bool weighted>
HWY_INLINE void add_batch_of_scales(MatrixView values, const double* weights, Range scales,
                                    MutableMatrixView sums) {
  const Tag<double> tag;
  // This keeps the powers in the normal range, below which many processors are slow.
  const Vector<double> least_square = hn::Set(tag, 1e-150);
  const double* rows[batch];
  double factors[batch];
  MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
    rows[r] = &values(weighted ? std::min(r, values.rows - 1) : r, 0);
    factors[r] = r >= values.rows ? 0.0 : weights != nullptr ? weights[r] : 1.0;
  }
  for (Index j = 0; j < values.columns; j += lanes<double>) {
    Batch<double> powers;
    MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) powers[r] = hn::Load(tag, rows[r] + j);
    for (Index scale = 0;; ++scale) {
      if (scale >= scales.begin) {
        double* const out = &sums(scale - scales.begin, j);
        Vector<double> halves[2]{hn::LoadU(tag, out), hn::Zero(tag)};
        MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
          halves[r % 2] = weighted ? hn::MulAdd(powers[r], hn::Set(tag, factors[r]), halves[r % 2])
                          : r == 1 ? powers[r]
                                   : hn::Add(powers[r], halves[r % 2]);
        }
        hn::StoreU(hn::Add(halves[0], halves[1]), tag, out);
      }
      if (scale + 1 == scales.end) break;
      MMDKIT_UNROLL for (Vector<double>& power : powers) {
        power = hn::MulAdd(power, power, least_square);
        power = hn::Mul(power, power);
      }
    }
  }
}

}  // namespace

void sum_scales(MatrixView values, const double* weights, Range scales, MutableMatrixView sums) {
  for (Index i = 0; i < values.rows; i += batch) {
    const MatrixView rows = values.row_block({i, std::min(i + batch, values.rows)});
    if (weights == nullptr && rows.rows == batch) {
      add_batch_of_scales<false>(rows, nullptr, scales, sums);
    } else {
      add_batch_of_scales<true>(rows, weights == nullptr ? nullptr : weights + i, scales, sums);
    }
  }
}

/// Pads the rows and the columns up to multiples of `step`, and of what the loops take at once.
Tile store_kernel(const Kernel& kernel, const Tile& pairs, MutableMatrixView out, Index step) {
  if (pairs.precision == Precision::float32) {
    with_formula<float>(kernel, StoreLoop<float>{pairs, out});
  } else {
    with_formula<double>(kernel, StoreLoop<double>{pairs, out});
  }
  const Index padded_rows = round_up(pairs.rows, std::lcm(step, batch));
  const Index padded_columns = round_up(pairs.columns, std::lcm(step, value_columns_step));
  for (Index i = 0; i < padded_rows; ++i) {
    double* const row = &out(i, 0);
    if (pairs.diagonal && i < pairs.rows) std::fill_n(row, i + 1, 0.0);
    std::fill(row + (i < pairs.rows ? pairs.columns : 0), row + padded_columns, 0.0);
  }
  return {reinterpret_cast<std::byte*>(out.data),
          Precision::float64,
          out.stride,
          pairs.rows,
          pairs.columns,
          pairs.diagonal};
}

void sum_stored(const Tile& values, const TileWeights& weights, TileSums& sums) {
  if (weights.rows.empty()) return sum_tile<false>(values, weights, sums);
  sum_tile<true>(values, weights, sums);
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(store_kernel);
HWY_EXPORT(sum_stored);
HWY_EXPORT(sum_scales);

Tile kernel_values(const Kernel& kernel, const Tile& pairs, std::byte* memory) {
  const MutableMatrixView out{reinterpret_cast<double*>(memory), pairs.rows, pairs.columns, pairs.side};
  return HWY_DYNAMIC_DISPATCH(store_kernel)(kernel, pairs, out, tile_step);
}

Tile kernel_values(const Kernel& kernel, const Tile& pairs, MutableMatrixView block) {
  // The sums within classes take four rows at once.
  return HWY_DYNAMIC_DISPATCH(store_kernel)(kernel, pairs, block, 4);
}

void sum_values(const Tile& values, const TileWeights& weights, TileSums& sums) {
  HWY_DYNAMIC_DISPATCH(sum_stored)(values, weights, sums);
}

void add_scales(MatrixView values, const double* weights, Range scales, MutableMatrixView sums) {
  HWY_DYNAMIC_DISPATCH(sum_scales)(values, weights, scales, sums);
}

}  // namespace mmdkit
#endif

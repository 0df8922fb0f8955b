#include "kernel/kept_values.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/kept_values.cpp"
#include <hwy/foreach_target.h>

#include "kernel/formulas_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

struct KeepLoop {
  MatrixView pairs;
  const TileWeights& weights;
  MutableMatrixView out;
  TileSums& plain;
  TileSums& weighted;

  template <typename Formula>
  HWY_NOINLINE void operator()(const Formula formula) const {
    const Tag<double> tag;
    HWY_ALIGN double values[batch * max_tile_side];
    std::array<double, max_tile_side> ones;
    ones.fill(1.0);
    std::fill_n(plain.columns.begin(), pairs.columns, 0.0);
    if (!weights.rows.empty()) std::fill_n(weighted.columns.begin(), pairs.columns, 0.0);
    for (Index i = 0; i < pairs.rows; i += batch) {
      // Past the end, the last row stands in.
      const Index last = std::min(batch, pairs.rows - i) - 1;
      for (Index j = 0; j < pairs.columns; j += lanes<double>) {
        Batch<double> found;
        MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) found[r] =
            hn::Load(tag, &pairs(i + std::min(r, last), j));
        formula(found);
        MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
          hn::Store(found[r], tag, values + r * max_tile_side + j);
          double* const to = &out(i + std::min(r, last), j);
          hn::StoreU(found[r], tag, to);
          if (i + batch + r < out.rows) __builtin_prefetch(to + batch * out.stride, 1);
        }
      }
      add_sums(values, {i, i + last + 1}, ones.data(), ones.data(), plain);
      if (!weights.rows.empty())
        add_sums(values, {i, i + last + 1}, weights.rows.data(), weights.columns.data(), weighted);
    }
  }

  HWY_NOINLINE void add_sums(const double* values, Range rows, const double* of_rows,
                             const double* of_columns, TileSums& sums) const {
    const Tag<double> tag;
    Batch<double> factors;
    Batch<double> row_sums;
    MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
      factors[r] = hn::Set(tag, r < rows.size() ? of_rows[rows.begin + r] : 0.0);
      row_sums[r] = hn::Zero(tag);
    }
    for (Index j = 0; j < pairs.columns; j += lanes<double>) {
      const Vector<double> factor = hn::LoadU(tag, of_columns + j);
      Vector<double> down = hn::Load(tag, &sums.columns[j]);
      MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
        const Vector<double> value = hn::Load(tag, values + r * max_tile_side + j);
        row_sums[r] = hn::MulAdd(value, factor, row_sums[r]);
        down = hn::MulAdd(value, factors[r], down);
      }
      hn::Store(down, tag, &sums.columns[j]);
    }
    MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) sums.rows[rows.begin + r] =
        hn::GetLane(hn::SumOfLanes(tag, row_sums[r]));
  }
};

}  // namespace

void keep_and_sum(const Kernel& kernel, const Tile& pairs, const TileWeights& weights, MutableMatrixView out,
                  TileSums& plain, TileSums& weighted) {
  with_formula<double>(kernel, KeepLoop{pairs.view<double>(), weights, out, plain, weighted});
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(keep_and_sum);

void keep_and_sum_kernel(const Kernel& kernel, const Tile& pairs, const TileWeights& weights,
                         MutableMatrixView out, TileSums& plain, TileSums& weighted) {
  HWY_DYNAMIC_DISPATCH(keep_and_sum)(kernel, pairs, weights, out, plain, weighted);
}

}  // namespace mmdkit
#endif

#include "kernel/sums/design_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/design_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

constexpr Index width = lanes<double>;
constexpr Index block_vectors = 3;

/// Adds `block_rows` rows of the tile to the forms of block_vectors x width vectors.
template <bool by_class, Index block_rows>
HWY_INLINE void add_rows(const double* values, const Tile& tile, const double* u, const double* v,
                         double* forms) {
  const Tag<double> tag;
  Vector<double> sums[block_rows][block_vectors];
  MMDKIT_UNROLL for (auto& row : sums) { MMDKIT_UNROLL for (Vector<double>& sum : row) sum = hn::Zero(tag); }
  const Index side = tile.side;
  for (const double* const end = values + tile.columns; values < end; ++values, v += strip_width) {
    Vector<double> column[block_vectors];
    MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) column[c] = hn::Load(tag, v + c * width);
    MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
      const Vector<double> value = hn::Set(tag, values[r * side]);
      MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
        Vector<double>& sum = sums[r][c];
        if constexpr (by_class) {
          const auto same = hn::Eq(hn::Load(tag, u + r * strip_width + c * width), column[c]);
          sum = width >= 8 ? hn::IfThenElse(same, hn::Add(sum, value), sum)
                           : hn::Add(sum, hn::IfThenElseZero(same, value));
        } else {
          sum = hn::MulAdd(value, column[c], sum);
        }
      }
    }
  }
  const double* const weights = by_class ? u + side * strip_width : u;
  MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
    Vector<double> form = hn::LoadU(tag, forms + c * width);
    MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
      form = hn::MulAdd(sums[r][c], hn::Load(tag, weights + r * strip_width + c * width), form);
    }
    hn::StoreU(form, tag, forms + c * width);
  }
}

template <bool by_class>
HWY_INLINE void strip_forms(const Tile& tile, const double* u, const double* v, double* forms) {
  // The sums, and the rows' codes, fill three quarters of the registers.
  constexpr Index block_rows = (width >= 8 ? 8 : 4) / (by_class ? 2 : 1);
  std::fill_n(forms, strip_width, 0.0);
  for (Index b = 0; b < strip_width; b += block_vectors * width) {
    for (Index i = 0; i < tile.rows; i += block_rows)
      add_rows<by_class, block_rows>(&tile.view<double>()(i, 0), tile, u + i * strip_width + b, v + b,
                                     forms + b);
  }
}

}  // namespace

void forms_of_reals(const Tile& tile, const double* u, const double* v, double* forms) {
  strip_forms<false>(tile, u, v, forms);
}

void forms_of_classes(const Tile& tile, const double* u, const double* v, double* forms) {
  strip_forms<true>(tile, u, v, forms);
}

void sums_in_classes(const Tile& tile, std::span<const double> row_codes,
                     std::span<const double> column_codes, TileSums& sums) {
  const Tag<double> tag;
  HWY_ALIGN std::array<double, max_tile_side> codes;
  std::fill(std::copy_n(column_codes.begin(), tile.columns, codes.begin()), codes.end(), not_a_number);
  sums.columns.fill(0.0);
  for (Index i = 0; i < tile.rows; ++i) {
    const Vector<double> code = hn::Set(tag, row_codes[i]);
    const double* const row = &tile.view<double>()(i, 0);
    Vector<double> sum = hn::Zero(tag);
    for (Index j = 0, end = tile.columns; j < end; j += width) {
      const auto term = hn::IfThenElseZero(hn::Eq(code, hn::Load(tag, &codes[j])), hn::Load(tag, row + j));
      sum = hn::Add(sum, term);
      hn::Store(hn::Add(term, hn::Load(tag, &sums.columns[j])), tag, &sums.columns[j]);
    }
    sums.rows[i] = hn::GetLane(hn::SumOfLanes(tag, sum));
  }
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(forms_of_reals);
HWY_EXPORT(forms_of_classes);
HWY_EXPORT(sums_in_classes);

void sum_within_classes(const Tile& values, std::span<const double> row_codes,
                        std::span<const double> column_codes, TileSums& sums) {
  HWY_DYNAMIC_DISPATCH(sums_in_classes)(values, row_codes, column_codes, sums);
}

void real_forms(const Tile& values, const double* row_strip, const double* column_strip, double* forms) {
  HWY_DYNAMIC_DISPATCH(forms_of_reals)(values, row_strip, column_strip, forms);
}

void class_forms(const Tile& values, const double* row_strip, const double* column_strip, double* forms) {
  HWY_DYNAMIC_DISPATCH(forms_of_classes)(values, row_strip, column_strip, forms);
}

}  // namespace mmdkit
#endif

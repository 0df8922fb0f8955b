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

/// Adds the column forms of the first `count` vectors to `out`.
template <Index count>
HWY_INLINE void add_column_forms(const Tile& tile, Range rows, MatrixView u, MatrixView v, double* out) {
  // Up to twelve sums, which AVX2's registers hold and which hide the latency of a multiply-add.
  constexpr Index across = count <= 2 ? 6 : 3;
  const Tag<double> tag;
  for (Index j = 0; j < tile.columns; j += across * width) {
    Vector<double> sums[count][across];
    MMDKIT_UNROLL for (auto& row : sums) {
      MMDKIT_UNROLL for (Vector<double>& sum : row) sum = hn::Zero(tag);
    }
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double* const values = &tile.view<double>()(i, j);
      MMDKIT_UNROLL for (Index k = 0; k < count; ++k) {
        const Vector<double> weight = hn::Set(tag, u(k, i));
        MMDKIT_UNROLL for (Index c = 0; c < across; ++c) {
          sums[k][c] = hn::MulAdd(weight, hn::Load(tag, values + c * width), sums[k][c]);
        }
      }
    }
    MMDKIT_UNROLL for (Index c = 0; c < across; ++c) {
      Vector<double> form = hn::LoadU(tag, out + j + c * width);
      MMDKIT_UNROLL for (Index k = 0; k < count; ++k) {
        form = hn::MulAdd(sums[k][c], hn::LoadU(tag, &v(k, j + c * width)), form);
      }
      hn::StoreU(form, tag, out + j + c * width);
    }
  }
}

}  // namespace

void forms_of_columns(const Tile& tile, Range rows, MatrixView u, MatrixView v, double* out) {
  std::fill_n(out, round_up(tile.columns, tile_step), 0.0);
  for (Index k = 0; k < u.rows; k += 4) {
    const MatrixView down = u.row_block({k, u.rows});
    const MatrixView across = v.row_block({k, u.rows});
    if (down.rows == 1) add_column_forms<1>(tile, rows, down, across, out);
    if (down.rows == 2) add_column_forms<2>(tile, rows, down, across, out);
    if (down.rows == 3) add_column_forms<3>(tile, rows, down, across, out);
    if (down.rows >= 4) add_column_forms<4>(tile, rows, down, across, out);
  }
}

void product_of_tiles(const Tile& first, double first_scale, const Tile& second, double second_scale,
                      double* squares) {
  const Tag<double> tag;
  Vector<double> sums[2][block_vectors];
  MMDKIT_UNROLL for (auto& row : sums) { MMDKIT_UNROLL for (Vector<double>& sum : row) sum = hn::Zero(tag); }
  for (Index i = 0; i < first.rows; ++i) {
    double* const left = &first.view<double>()(i, 0);
    const double* const right = &second.view<double>()(i, 0);
    for (Index j = 0, end = first.columns; j < end; j += block_vectors * width) {
      MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
        const Index at = j + c * width;
        const Vector<double> a = hn::Mul(hn::Load(tag, left + at), hn::Set(tag, first_scale));
        const Vector<double> b = hn::Mul(hn::Load(tag, right + at), hn::Set(tag, second_scale));
        sums[0][c] = hn::MulAdd(a, a, sums[0][c]);
        sums[1][c] = hn::MulAdd(b, b, sums[1][c]);
        hn::Store(hn::Mul(a, b), tag, left + at);
      }
    }
  }
  for (const auto& row : sums)
    *squares++ = hn::GetLane(hn::SumOfLanes(tag, hn::Add(hn::Add(row[0], row[1]), row[2])));
}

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
  // The rows that pad the tile are zero, whatever code they are given.
  constexpr Index together = 4;
  for (Index i = 0; i < tile.rows; i += together) {
    Vector<double> code[together];
    Vector<double> sum[together];
    MMDKIT_UNROLL for (Index r = 0; r < together; ++r) {
      code[r] = hn::Set(tag, row_codes[std::min(i + r, tile.rows - 1)]);
      sum[r] = hn::Zero(tag);
    }
    const double* const rows = &tile.view<double>()(i, 0);
    for (Index j = 0, end = tile.columns, side = tile.side; j < end; j += width) {
      const Vector<double> across = hn::Load(tag, &codes[j]);
      Vector<double> down = hn::Load(tag, &sums.columns[j]);
      MMDKIT_UNROLL for (Index r = 0; r < together; ++r) {
        const auto term = hn::IfThenElseZero(hn::Eq(code[r], across), hn::Load(tag, rows + r * side + j));
        sum[r] = hn::Add(sum[r], term);
        down = hn::Add(down, term);
      }
      hn::Store(down, tag, &sums.columns[j]);
    }
    MMDKIT_UNROLL for (Index r = 0; r < together; ++r) sums.rows[i + r] =
        hn::GetLane(hn::SumOfLanes(tag, sum[r]));
  }
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(forms_of_reals);
HWY_EXPORT(forms_of_classes);
HWY_EXPORT(sums_in_classes);
HWY_EXPORT(forms_of_columns);
HWY_EXPORT(product_of_tiles);

void column_forms(const Tile& values, Range rows, MatrixView u, MatrixView v, double* out) {
  HWY_DYNAMIC_DISPATCH(forms_of_columns)(values, rows, u, v, out);
}

std::array<double, 2> multiply_tiles(const Tile& first, double first_scale, const Tile& second,
                                     double second_scale) {
  std::array<double, 2> squares{};
  HWY_DYNAMIC_DISPATCH(product_of_tiles)(first, first_scale, second, second_scale, squares.data());
  return squares;
}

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

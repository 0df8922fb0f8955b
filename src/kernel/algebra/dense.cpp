#include "kernel/algebra/dense.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/algebra/dense.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

constexpr Index width = lanes<double>;
// A block of sums fills three quarters of the registers.
constexpr Index block_rows = width >= 8 ? 8 : 4;
constexpr Index block_vectors = 3;
constexpr Index block_columns = block_vectors * width;
/// A strip of `right` this deep stays in the first-level cache.
constexpr Index strip_depth = 144;

/// Adds one block of the product to `out`. `strip` holds block_columns values of `right` for each k, end to
/// end.
HWY_INLINE void add_block(const double* left, Index left_stride, const double* strip, Index depth,
                          double* out, Index out_stride) {
  const Tag<double> tag;
  Vector<double> sums[block_rows][block_vectors];
  MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
    MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
      sums[r][c] = hn::Load(tag, out + r * out_stride + c * width);
    }
  }
#pragma GCC unroll 2
  for (Index k = 0; k < depth; ++k, left += left_stride, strip += block_columns) {
    Vector<double> right[block_vectors];
    MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) right[c] = hn::Load(tag, strip + c * width);
    MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
      const Vector<double> factor = hn::Set(tag, left[r]);
      MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
        sums[r][c] = hn::MulAdd(factor, right[c], sums[r][c]);
      }
    }
  }
  MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
    MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
      hn::Store(sums[r][c], tag, out + r * out_stride + c * width);
    }
  }
}

HWY_INLINE double dot_row(const double* row, const double* vector, Index size) {
  const Tag<double> tag;
  Vector<double> sums[block_vectors];
  MMDKIT_UNROLL for (Vector<double>& sum : sums) sum = hn::Zero(tag);
  for (Index j = 0; j < size; j += block_columns) {
    MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
      const Index at = j + c * width;
      sums[c] = hn::MulAdd(hn::Load(tag, row + at), hn::LoadU(tag, vector + at), sums[c]);
    }
  }
  return hn::GetLane(hn::SumOfLanes(tag, hn::Add(hn::Add(sums[0], sums[1]), sums[2])));
}

template <Index count>
HWY_INLINE void add_rows(const double* rows, Index stride, Index size, const double* factors, double* out) {
  const Tag<double> tag;
  Vector<double> scales[count];
  MMDKIT_UNROLL for (Index r = 0; r < count; ++r) scales[r] = hn::Set(tag, factors[r]);
  for (Index j = 0; j < size; j += width) {
    Vector<double> sum = hn::LoadU(tag, out + j);
    MMDKIT_UNROLL for (Index r = 0; r < count; ++r) {
      sum = hn::MulAdd(scales[r], hn::Load(tag, rows + r * stride + j), sum);
    }
    hn::StoreU(sum, tag, out + j);
  }
}

}  // namespace

void transposed_product(MatrixView left, MatrixView right, MutableMatrixView out, Sparsity sparsity) {
  const Tag<double> tag;
  HWY_ALIGN double strip[strip_depth * block_columns];
  for (Index first = 0; first < left.rows; first += strip_depth) {
    for (Index j = 0; j < right.columns; j += block_columns) {
      const Index end =
          sparsity == Sparsity::upper_right ? std::min(left.rows, j + block_columns + 1) : left.rows;
      const Index depth = std::min(strip_depth, end - first);
      for (Index k = 0; k < depth; ++k) {
        MMDKIT_UNROLL for (Index c = 0; c < block_columns; c += width) {
          hn::Store(hn::Load(tag, &right(first + k, j + c)), tag, strip + k * block_columns + c);
        }
      }
      const Index rows = sparsity == Sparsity::upper_result ? j + block_columns : left.columns;
      for (Index i = 0; depth > 0 && i < rows; i += block_rows) {
        add_block(&left(first, i), left.stride, strip, depth, &out(i, j), out.stride);
      }
    }
  }
}

void vector_product(MatrixView matrix, const double* vector, double* out) {
  for (Index i = 0; i < matrix.rows; ++i) out[i] = dot_row(&matrix(i, 0), vector, matrix.columns);
}

void scaled_rows(MatrixView matrix, const double* factors, double* out) {
  Index i = 0;
  for (; i + 4 <= matrix.rows; i += 4)
    add_rows<4>(&matrix(i, 0), matrix.stride, matrix.columns, factors + i, out);
  for (; i < matrix.rows; ++i) add_rows<1>(&matrix(i, 0), matrix.stride, matrix.columns, factors + i, out);
}

void row_squares(MatrixView matrix, double* out) {
  for (Index i = 0; i < matrix.rows; ++i) out[i] = dot_row(&matrix(i, 0), &matrix(i, 0), matrix.columns);
}

Index multiply_adds(Index rounds, double factor, double* result) {
  constexpr Index chains = 12;
  const Tag<double> tag;
  Vector<double> values[chains];
  MMDKIT_UNROLL for (Index i = 0; i < chains; ++i) values[i] = hn::Set(tag, static_cast<double>(i));
  for (Index round = 0; round < rounds; ++round) {
    MMDKIT_UNROLL for (Vector<double>& value : values) {
      value = hn::MulAdd(value, hn::Set(tag, factor), hn::Set(tag, 1.0));
    }
  }
  MMDKIT_UNROLL for (const Vector<double>& value : values) { *result += hn::GetLane(value); }
  return 2 * rounds * chains * width;
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(transposed_product);
HWY_EXPORT(vector_product);
HWY_EXPORT(scaled_rows);
HWY_EXPORT(row_squares);
HWY_EXPORT(multiply_adds);

void add_transposed_product(MatrixView left, MatrixView right, MutableMatrixView out, Sparsity sparsity) {
  HWY_DYNAMIC_DISPATCH(transposed_product)(left, right, out, sparsity);
}

void multiply_vector(MatrixView matrix, const double* vector, double* out) {
  HWY_DYNAMIC_DISPATCH(vector_product)(matrix, vector, out);
}

void add_scaled_rows(MatrixView matrix, const double* factors, double* out) {
  HWY_DYNAMIC_DISPATCH(scaled_rows)(matrix, factors, out);
}

void squared_lengths(MatrixView matrix, double* out) { HWY_DYNAMIC_DISPATCH(row_squares)(matrix, out); }

Index run_multiply_adds(Index rounds) {
  double result = 0.0;
  return HWY_DYNAMIC_DISPATCH(multiply_adds)(rounds, 0.5, &result);
}

}  // namespace mmdkit
#endif

#include "kernel/algebra/sparse.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/algebra/sparse.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

/// Adds the product's columns from `first` on, as many as `count` registers hold.
template <Index count>
HWY_INLINE void add_strip(SparseView left, MatrixView right, MutableMatrixView out, Index first) {
  constexpr Index width = lanes<double>;
  const Tag<double> tag;
  for (Index i = 0; i < left.rows(); ++i) {
    const Index end = left.starts[i + 1];
    if (left.starts[i] == end) continue;
    double* const target = &out(i, first);
    const double* const next = &out(std::min(i + 1, out.rows - 1), first);
    Vector<double> sums[count];
    MMDKIT_UNROLL for (Index c = 0; c < count; ++c) {
      sums[c] = hn::Load(tag, target + c * width);
      hwy::Prefetch(next + c * width);
    }
    for (Index at = left.starts[i]; at < end; ++at) {
      const Vector<double> factor = hn::Set(tag, left.values[at]);
      const double* const row = &right(left.columns[at], first);
      MMDKIT_UNROLL for (Index c = 0; c < count; ++c) {
        sums[c] = hn::MulAdd(factor, hn::Load(tag, row + c * width), sums[c]);
      }
    }
    MMDKIT_UNROLL for (Index c = 0; c < count; ++c) hn::Store(sums[c], tag, target + c * width);
  }
}

}  // namespace

void sparse_product(SparseView left, MatrixView right, MutableMatrixView out) {
  constexpr Index width = lanes<double>;
  Index first = 0;
  for (; first + 9 * width <= right.columns; first += 9 * width) add_strip<9>(left, right, out, first);
  for (; first < right.columns; first += 3 * width) add_strip<3>(left, right, out, first);
}

void pair_products(SparseView turned, SparseView block, Range rows, MutableMatrixView out) {
  // One lane rounds as a whole vector does on the same target.
  const hn::CappedTag<double, 1> tag;
  for (Index j = rows.begin; j < rows.end; ++j) {
    double* const sums = &out(j, 0);
    // The sums are met in no order, so the next row of them is fetched a part at a time.
    const double* const next = &out(std::min(j + 1, out.rows - 1), 0);
    const Index end = turned.starts[j + 1];
    const Index part = j / std::max<Index>(1, end - turned.starts[j]) + 1;
    for (Index entry = turned.starts[j], fetched = 0; entry < end; ++entry) {
      for (const Index last = std::min(fetched + part, j); fetched < last; fetched += 8)
        hwy::Prefetch(next + fetched);
      const Index coming = block.starts[turned.columns[std::min(entry + 2, end - 1)]];
      hwy::Prefetch(block.columns + coming);
      hwy::Prefetch(block.values + coming);
      const auto factor = hn::Set(tag, turned.values[entry]);
      for (Index at = block.starts[turned.columns[entry]], k = -1; k != j; ++at) {
        k = block.columns[at];
        hn::StoreU(hn::MulAdd(factor, hn::LoadU(tag, block.values + at), hn::LoadU(tag, sums + k)), tag,
                   sums + k);
      }
    }
  }
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(sparse_product);
HWY_EXPORT(pair_products);

void add_sparse_product(SparseView left, MatrixView right, MutableMatrixView out) {
  HWY_DYNAMIC_DISPATCH(sparse_product)(left, right, out);
}

void add_pair_products(SparseView turned, SparseView block, Range rows, MutableMatrixView out) {
  HWY_DYNAMIC_DISPATCH(pair_products)(turned, block, rows, out);
}

}  // namespace mmdkit
#endif

#include "kernel/pairs/pack.hpp"

#include "base/error.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/pairs/pack.cpp"
#include <hwy/foreach_target.h>

#include "kernel/pairs/blocks_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

template <typename Real>
void transpose_panel(MatrixView values, const double* centre, Real* HWY_RESTRICT panel) {
  constexpr Index width = panel_rows<Real>;
  if (values.rows < width) {
    std::fill_n(panel, width * values.columns, Real{0});
    for (Index i = 0; i < values.rows; ++i) {
      for (Index k = 0; k < values.columns; ++k)
        panel[k * width + i] = static_cast<Real>(values(i, k) - centre[k]);
    }
    return;
  }
  for (Index k = 0; k < values.columns; ++k) {
    MMDKIT_UNROLL for (Index i = 0; i < width; ++i) panel[k * width + i] =
        static_cast<Real>(values(i, k) - centre[k]);
  }
}

template <typename Real>
void add_norms(const Real* panel, Index depth, bool keeps_sums, Real* norms) {
  const Tag<Real> tag;
  for (Index i = 0; i < panel_rows<Real>; i += lanes<Real>) {
    Vector<Real> sum = hn::Zero(tag);
    for (Index k = 0; k < depth; ++k) {
      const Vector<Real> value = hn::Load(tag, panel + k * panel_rows<Real> + i);
      sum = hn::MulAdd(value, keeps_sums ? hn::Set(tag, 1) : value, sum);
    }
    hn::Store(hn::Add(sum, hn::Load(tag, norms + i)), tag, norms + i);
  }
}

template <typename Real>
void add_offsets(const Real* panel, Index depth, Real* offsets) {
  const Tag<Real> tag;
  const Index paired = takes_pairs(true, depth) ? depth / 3 * 3 : 0;
  for (Index i = 0; i < panel_rows<Real>; i += lanes<Real>) {
    const auto feature = [&](Index k) HWY_ATTR { return hn::Load(tag, panel + k * panel_rows<Real> + i); };
    Vector<Real> of_pairs = hn::Zero(tag);
    Vector<Real> of_others = hn::Zero(tag);
    for (Index k = 0; k < paired; k += 3) {
      const Vector<Real> pair = hn::Add(feature(k), feature(k + 1));
      of_pairs = hn::MulAdd(pair, pair, of_pairs);
      of_others = hn::MulAdd(feature(k + 2), feature(k + 2), of_others);
    }
    for (Index k = paired; k < depth; ++k) of_others = hn::MulAdd(feature(k), feature(k), of_others);
    hn::Store(hn::Add(hn::Add(of_pairs, of_others), hn::Load(tag, offsets + i)), tag, offsets + i);
  }
}

template <typename Real>
bool pack_as(MatrixView values, const double* centre, Range row_range, bool first, const PackedRows& packed) {
  Real* const norms = packed.norms<Real>();
  for (Index i = 0; first && i < packed.leading_rows(); ++i)
    std::fill_n(norms + i * packed.side + row_range.begin, row_range.size(), Real{0});
  for (Index row = row_range.begin; row < row_range.end; row += panel_rows<Real>) {
    const Index from = std::min(row - row_range.begin, values.rows);
    const Range present{from, std::min(from + panel_rows<Real>, values.rows)};
    for (Index k = 0; k < packed.depth; k += slab_depth) {
      const Index depth = std::min(slab_depth, packed.depth - k);
      Real* const panel = packed.slab<Real>(k) + row * depth;
      transpose_panel(values.block(present, {k, k + depth}), centre + k, panel);
      add_norms(panel, depth, packed.keeps_sums, norms + row);
      if (packed.pairs_features) add_offsets(panel, depth, packed.offsets<Real>() + row);
    }
  }
  bool in_range = true;
  for (Index row = row_range.begin; row < row_range.end; ++row) {
    in_range = in_range && norms[row] < std::numeric_limits<Real>::max() / 8;
  }
  return in_range;
}

}  // namespace

bool pack(MatrixView values, const double* centre, Range row_range, bool first, const PackedRows& packed) {
  if (packed.precision == Precision::float32) return pack_as<float>(values, centre, row_range, first, packed);
  return pack_as<double>(values, centre, row_range, first, packed);
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(pack);

void pack_rows(MatrixView values, std::span<const double> centre, Range row_range, bool first,
               const PackedRows& packed) {
  if (HWY_DYNAMIC_DISPATCH(pack)(values, centre.data(), row_range, first, packed)) return;
  throw input_error("the squared length of a row overflows {} precision; divide the values by a constant",
                    packed.precision == Precision::float64 ? "double" : "single");
}

}  // namespace mmdkit
#endif

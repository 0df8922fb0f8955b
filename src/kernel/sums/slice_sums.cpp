#include "kernel/sums/slice_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/slice_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

void add_slice_sums(std::span<const double> values, double origin, double width,
                    std::span<SliceSums> slices) {
  constexpr Index run = 64;
  const Tag<double> tag;
  const hn::Rebind<std::int32_t, Tag<double>> integers;
  const hn::CappedTag<double, std::tuple_size_v<SliceSums>> of_slice;
  const auto last_slice = hn::Set(tag, static_cast<double>(slices.size() - 1));
  HWY_ALIGN std::array<double, run> last_run{};
  HWY_ALIGN std::array<std::int32_t, run> slice_of;
  HWY_ALIGN std::array<double, 4 * run> powers;
  for (Index first = 0; first < std::ssize(values); first += run) {
    const Index count = std::min(run, std::ssize(values) - first);
    if (count < run) std::copy_n(&values[first], count, last_run.begin());
    const double* const x = count < run ? last_run.data() : &values[first];
    for (Index i = 0; i < run; i += lanes<double>) {
      const auto place =
          hn::Mul(hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, origin)), hn::Set(tag, 1.0 / width));
      // Rounding can put a value on the far side of the outermost edges.
      const auto slice = hn::Clamp(hn::Floor(place), hn::Zero(tag), last_slice);
      const auto t = hn::Sub(hn::Sub(place, slice), hn::Set(tag, 0.5));
      hn::Store(hn::DemoteTo(integers, slice), integers, &slice_of[i]);
      hn::StoreInterleaved4(hn::Set(tag, 1.0), t, hn::Mul(t, t), hn::Mul(hn::Mul(t, t), t), tag,
                            &powers[4 * i]);
    }
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) {
      double* const sums = slices[slice_of[i]].data();
      MMDKIT_UNROLL for (std::size_t k = 0; k < 4; k += hn::MaxLanes(of_slice)) hn::StoreU(
          hn::Add(hn::LoadU(of_slice, sums + k), hn::Load(of_slice, &powers[4 * i + k])), of_slice, sums + k);
    }
  }
}

}  // namespace
}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(add_slice_sums);

void add_slice_sums(std::span<const double> values, double origin, double width,
                    std::span<SliceSums> slices) {
  HWY_DYNAMIC_DISPATCH(add_slice_sums)(values, origin, width, slices);
}

}  // namespace mmdkit
#endif

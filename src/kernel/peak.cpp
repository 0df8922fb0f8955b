#include "kernel/peak.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/peak.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {

Index multiply_adds(Index rounds, double factor, double* result) {
  constexpr Index chains = 12;
  const Tag<double> tag;
  Vector<double> values[chains];
  MMDKIT_UNROLL for (Index i = 0; i < chains; ++i) values[i] = hn::Set(tag, static_cast<double>(i));
  for (Index round = 0; round < rounds; ++round) {
    MMDKIT_UNROLL for (Vector<double>& value : values) value =
        hn::MulAdd(value, hn::Set(tag, factor), hn::Set(tag, 1.0));
  }
  MMDKIT_UNROLL for (const Vector<double>& value : values)* result += hn::GetLane(value);
  return 2 * rounds * chains * lanes<double>;
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(multiply_adds);

Index run_multiply_adds(Index rounds) {
  double result = 0.0;
  return HWY_DYNAMIC_DISPATCH(multiply_adds)(rounds, 0.5, &result);
}

}  // namespace mmdkit
#endif

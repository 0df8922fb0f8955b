// The kernels' formulas on vectors; Kernel::operator() is their scalar twin. Each works on several vectors
// at once, since one alone would leave the multipliers waiting on their own results.
#if defined(MMDKIT_KERNEL_FORMULAS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MMDKIT_KERNEL_FORMULAS_INL
#undef MMDKIT_KERNEL_FORMULAS_INL
#else
#define MMDKIT_KERNEL_FORMULAS_INL
#endif

#include <array>
#include <bit>
#include <numbers>

#include "kernel/kernel.hpp"
#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {

inline constexpr Index batch = lanes<double> >= 8 ? 8 : 6;
template <typename Real>
using Batch = Vector<Real>[batch];

/// An exponent is rounded to so many binary places, whose powers of 2 are looked up. That takes a table in
/// two registers, which only AVX-512 has.
template <typename Real>
inline constexpr int exp2_places = HWY_TARGET == HWY_AVX3 && sizeof(Real) == 8 ? 4 : 0;

/// Minimax coefficients of 2^f for the f that this rounding leaves, highest first, with the constant held
/// at 1. The relative error of the polynomial is at most 2.2e-16 in double and 9.2e-8 in single precision.
template <typename Real>
constexpr auto exp2_coefficients() {
  if constexpr (exp2_places<Real> != 0) {
    return std::array{
        0.0001540353039338161,
        0.0013333818813265916,
        0.009618129107628477,
        0.05550410865209371,
        0.24022650695910072,
        0.6931471805599468,
        1.0,
    };
  } else if constexpr (sizeof(Real) == 8) {
    return std::array{7.0381831431960345e-09,
                      1.0208323763886487e-07,
                      1.3215653580480713e-06,
                      1.5252659423228015e-05,
                      0.00015403529994254832,
                      0.0013333558225809045,
                      0.009618129107983157,
                      0.05550410866448176,
                      0.240226506959091,
                      0.6931471805599492,
                      1.0};
  } else {
    return std::array{0.0013264708F, 0.0096715139F, 0.055507338F, 0.24022242F, 0.69314698F, 1.0F};
  }
}

/// Multiplies by 2^t, for the t that stands in the low bits of `rounded`.
template <typename Real>
HWY_INLINE Vector<Real> times_power_of_two(Vector<Real> value, Vector<Real> rounded) {
  const Tag<Real> tag;
  const hn::RebindToUnsigned<Tag<Real>> bits;
  constexpr int shift = std::numeric_limits<Real>::digits - 1 - exp2_places<Real>;
  const auto exponent = hn::ShiftLeft<shift>(hn::BitCast(bits, rounded));
#if HWY_TARGET == HWY_AVX3
  if constexpr (exp2_places<Real> != 0) {
    // The bits of 2^(k / 16), less those that k leaves in `exponent`.
    alignas(64) static constexpr auto table = [] {
      constexpr std::array powers{
          1.0,
          1.0442737824274138,
          1.0905077326652577,
          1.1387886347566916,
          1.189207115002721,
          1.241857812073484,
          1.2968395546510096,
          1.3542555469368927,
          1.4142135623730951,
          1.4768261459394993,
          1.5422108254079407,
          1.6104903319492543,
          1.681792830507429,
          1.7562521603732995,
          1.8340080864093424,
          1.9152065613971474,
      };
      std::array<std::uint64_t, powers.size()> entries{};
      for (std::size_t k = 0; k < powers.size(); ++k)
        entries[k] = std::bit_cast<std::uint64_t>(powers[k]) - (k << shift);
      return entries;
    }();
    const Vector<std::uint64_t> entry{_mm512_permutex2var_epi64(
        hn::Load(bits, table.data()).raw, hn::BitCast(bits, rounded).raw, hn::Load(bits, &table[8]).raw)};
    return hn::Mul(value, hn::BitCast(tag, hn::Add(entry, exponent)));
  }
#endif
  return hn::BitCast(tag, hn::Add(hn::BitCast(bits, value), exponent));
}

/// 2^t for t <= 0, within a few units in the last place. Exactly 1 at 0, and exactly 0 below the normal
/// range.
///
/// With `bare` it saves two steps: t may have either sign but must keep the result in the normal range, and
/// the result comes divided by the first of exp2_coefficients.
template <typename Real, bool bare = false>
HWY_INLINE void exp2_of(Batch<Real>& values) {
  const Tag<Real> tag;
  constexpr auto coefficients = exp2_coefficients<Real>();
  constexpr int mantissa_bits = std::numeric_limits<Real>::digits - 1;
  // Adding this rounds an exponent, and leaves it in the low bits.
  const Vector<Real> rounder =
      hn::Set(tag, static_cast<Real>(std::int64_t{3} << (mantissa_bits - 1 - exp2_places<Real>)));
  Batch<Real> rounded;
  Batch<Real> fraction;
  MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) {
    const Vector<Real> t =
        bare ? values[i] : hn::Max(values[i], hn::Set(tag, 1 - std::numeric_limits<Real>::max_exponent));
    rounded[i] = hn::Add(t, rounder);
    fraction[i] = hn::Sub(t, hn::Sub(rounded[i], rounder));
    values[i] = bare ? hn::Add(fraction[i], hn::Set(tag, coefficients[1] / coefficients[0]))
                     : hn::Set(tag, coefficients[0]);
  }
  MMDKIT_UNROLL for (std::size_t power = bare ? 2 : 1; power < coefficients.size(); ++power) {
    const Vector<Real> coefficient = hn::Set(tag, coefficients[power] / (bare ? coefficients[0] : 1));
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) values[i] =
        hn::MulAdd(values[i], fraction[i], coefficient);
  }
  MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) values[i] = times_power_of_two<Real>(values[i], rounded[i]);
}

/// A factor that stays finite in Real, since infinity times a distance of 0 is not a number.
template <typename Real>
Real finite_factor(double factor) {
  constexpr double largest = std::numeric_limits<Real>::max();
  return static_cast<Real>(std::clamp(factor, -largest, largest));
}

/// 2^(factor r^2), or 2^(factor r) with `root`.
template <typename Real, bool root>
struct Exponential {
  Real factor;
  HWY_INLINE void operator()(Batch<Real>& values) const {
    MMDKIT_UNROLL for (Vector<Real>& value : values) {
      value = hn::Mul(root ? hn::Sqrt(value) : value, hn::Set(Tag<Real>(), factor));
    }
    exp2_of<Real>(values);
  }
};

/// (1 + s + curvature s^2) exp(-s), with s = factor r.
template <typename Real>
struct Matern {
  Real factor;
  Real curvature;
  HWY_INLINE void operator()(Batch<Real>& values) const {
    const Tag<Real> tag;
    const Vector<Real> one = hn::Set(tag, 1);
    Batch<Real> polynomials;
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) {
      // Beyond this the exponential is 0, and the polynomial must stay finite.
      const Vector<Real> s = hn::Min(hn::Mul(hn::Sqrt(values[i]), hn::Set(tag, factor)), hn::Set(tag, 1000));
      polynomials[i] = hn::MulAdd(s, hn::MulAdd(s, hn::Set(tag, curvature), one), one);
      values[i] = hn::Mul(s, hn::Set(tag, -std::numbers::log2e_v<Real>));
    }
    exp2_of<Real>(values);
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) values[i] =
        hn::Min(hn::Mul(values[i], polynomials[i]), one);
  }
};

template <typename Real>
struct InverseMultiquadric {
  Real factor;
  HWY_INLINE void operator()(Batch<Real>& values) const {
    const Vector<Real> one = hn::Set(Tag<Real>(), 1);
    MMDKIT_UNROLL for (Vector<Real>& value : values) {
      value = hn::Div(one, hn::Sqrt(hn::MulAdd(value, hn::Set(Tag<Real>(), factor), one)));
    }
  }
};

template <typename Real>
struct NegativeRoot {
  HWY_INLINE void operator()(Batch<Real>& values) const {
    MMDKIT_UNROLL for (Vector<Real>& value : values) value = hn::Neg(hn::Sqrt(value));
  }
};

/// (offset + factor value)^degree
template <typename Real>
struct Power {
  Real offset;
  Real factor;
  int degree;
  HWY_INLINE void operator()(Batch<Real>& values) const {
    const Tag<Real> tag;
    Batch<Real> bases;
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) {
      values[i] = bases[i] = hn::MulAdd(values[i], hn::Set(tag, factor), hn::Set(tag, offset));
    }
    for (int power = 1; power < degree; ++power) {
      MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) values[i] = hn::Mul(values[i], bases[i]);
    }
  }
};

/// Calls loop(formula) with the kernel's formula, so that the loop is compiled with it inlined.
template <typename Real, typename Loop>
void with_formula(const Kernel& kernel, const Loop& loop) {
  const double sigma = kernel.bandwidth;
  switch (kernel.kind) {
    case KernelKind::gaussian:
      return loop(
          Exponential<Real, false>{finite_factor<Real>(-std::numbers::log2e / (2.0 * sigma * sigma))});
    case KernelKind::laplacian:
      return loop(Exponential<Real, true>{finite_factor<Real>(-std::numbers::log2e / sigma)});
    case KernelKind::imq:
      return loop(InverseMultiquadric<Real>{finite_factor<Real>(1.0 / (sigma * sigma))});
    case KernelKind::energy:
      return loop(NegativeRoot<Real>());
    case KernelKind::polynomial:
      return loop(
          Power<Real>{finite_factor<Real>(kernel.offset), finite_factor<Real>(kernel.gamma), kernel.degree});
    case KernelKind::matern32:
      return loop(Matern<Real>{finite_factor<Real>(std::sqrt(3.0) / sigma), 0});
    case KernelKind::matern52:
      return loop(Matern<Real>{finite_factor<Real>(std::sqrt(5.0) / sigma), Real{1} / 3});
    case KernelKind::squared:
    case KernelKind::linear:
    case KernelKind::precomputed:
      return loop(Power<Real>{0, static_cast<Real>(kernel(1.0)), 1});
  }
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "kernel/algebra/symmetric.hpp"

#include "kernel/algebra/dense.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/algebra/symmetric.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {

constexpr Index strip_vectors = dense_step / lanes<double>;

void symmetric_sweep(MutableMatrixView matrix, Range rows, const double* v, const double* w, const double* x,
                     double* y) {
  const Tag<double> tag;
  for (Index i = rows.begin; i < rows.end; i += 2) {
    const Index diagonal = i - i % symmetric_block;
    Vector<double> own_v[2], own_w[2], own_x[2], dots[2];
    MMDKIT_UNROLL for (Index r = 0; r < 2; ++r) {
      own_v[r] = hn::Set(tag, v[i + r]);
      own_w[r] = hn::Set(tag, w[i + r]);
      own_x[r] = hn::Set(tag, x[i + r]);
      dots[r] = hn::Zero(tag);
    }
    double* const pair[2] = {&matrix(i, 0), &matrix(i + 1, 0)};
    for (Index j = 0; j < diagonal + symmetric_block; j += lanes<double>) {
      const Vector<double> v_j = hn::Load(tag, v + j), w_j = hn::Load(tag, w + j), x_j = hn::Load(tag, x + j);
      Vector<double> mirrored = hn::Load(tag, y + j);
      MMDKIT_UNROLL for (Index r = 0; r < 2; ++r) {
        const Vector<double> entry =
            hn::NegMulAdd(own_v[r], w_j, hn::NegMulAdd(own_w[r], v_j, hn::Load(tag, pair[r] + j)));
        hn::Store(entry, tag, pair[r] + j);
        dots[r] = hn::MulAdd(entry, x_j, dots[r]);
        mirrored = hn::MulAdd(entry, own_x[r], mirrored);
      }
      if (j < diagonal) hn::Store(mirrored, tag, y + j);
    }
    MMDKIT_UNROLL for (Index r = 0; r < 2; ++r) y[i + r] += hn::GetLane(hn::SumOfLanes(tag, dots[r]));
  }
}

void strip_reflection(std::span<const double> v, double* strip) {
  const Tag<double> tag;
  Vector<double> dots[strip_vectors];
  MMDKIT_UNROLL for (Vector<double>& dot : dots) dot = hn::Zero(tag);
  for (Index k = 0; k < std::ssize(v); ++k) {
    MMDKIT_UNROLL for (Index c = 0; c < strip_vectors; ++c) {
      const double* const entries = strip + k * dense_step + c * lanes<double>;
      dots[c] = hn::MulAdd(hn::Set(tag, v[k]), hn::Load(tag, entries), dots[c]);
    }
  }
  for (Index k = std::ssize(v) - 1; k >= 0; --k) {
    const Vector<double> factor = hn::Set(tag, v[k]);
    MMDKIT_UNROLL for (Index c = 0; c < strip_vectors; ++c) {
      double* const entries = strip + k * dense_step + c * lanes<double>;
      hn::Store(hn::NegMulAdd(factor, dots[c], hn::Load(tag, entries)), tag, entries);
    }
  }
}

void strip_rotations(std::span<const double> tangents, double* strip) {
  const Tag<double> tag;
  Vector<double> lower[strip_vectors];
  MMDKIT_UNROLL for (Index c = 0; c < strip_vectors; ++c) {
    lower[c] = hn::Load(tag, strip + std::ssize(tangents) * dense_step + c * lanes<double>);
  }
  for (Index k = std::ssize(tangents) - 1; k >= 0; --k) {
    const double s = 2.0 * tangents[k] / (1.0 + tangents[k] * tangents[k]);
    const Vector<double> sine = hn::Set(tag, s), cosine = hn::Set(tag, 1.0 - s * tangents[k]);
    MMDKIT_UNROLL for (Index c = 0; c < strip_vectors; ++c) {
      double* const entries = strip + k * dense_step + c * lanes<double>;
      const Vector<double> upper = hn::Load(tag, entries);
      hn::Store(hn::MulAdd(cosine, lower[c], hn::Mul(sine, upper)), tag, entries + dense_step);
      lower[c] = hn::NegMulAdd(sine, lower[c], hn::Mul(cosine, upper));
    }
  }
  MMDKIT_UNROLL for (Index c = 0; c < strip_vectors; ++c) hn::Store(lower[c], tag, strip + c * lanes<double>);
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(symmetric_sweep);
HWY_EXPORT(strip_reflection);
HWY_EXPORT(strip_rotations);

void update_and_multiply(MutableMatrixView matrix, Range rows, const double* v, const double* w,
                         const double* x, double* y) {
  HWY_DYNAMIC_DISPATCH(symmetric_sweep)(matrix, rows, v, w, x, y);
}

void reflect_strip(std::span<const double> v, double* strip) {
  HWY_DYNAMIC_DISPATCH(strip_reflection)(v, strip);
}

void rotate_strip(std::span<const double> tangents, double* strip) {
  HWY_DYNAMIC_DISPATCH(strip_rotations)(tangents, strip);
}

}  // namespace mmdkit
#endif

#include "kernel/sums/line_sums.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/line_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernel/formulas_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

constexpr Tag<double> doubles;

Extent extent_of(std::span<const double> values) {
  auto lows = hn::Set(doubles, HUGE_VAL);
  auto highs = hn::Set(doubles, -HUGE_VAL);
  Extent extent;
  Index i = 0;
  for (; i + lanes<double> <= std::ssize(values); i += lanes<double>) {
    const auto x = hn::LoadU(doubles, &values[i]);
    lows = hn::IfThenElse(hn::Lt(x, lows), x, lows);
    highs = hn::IfThenElse(hn::Gt(x, highs), x, highs);
    extent.count += static_cast<Index>(hn::CountTrue(doubles, hn::Eq(x, x)));
  }
  extent.low = hn::GetLane(hn::MinOfLanes(doubles, lows));
  extent.high = hn::GetLane(hn::MaxOfLanes(doubles, highs));
  for (const double x : values.subspan(i)) {
    if (!std::isnan(x)) extent = {extent.count + 1, std::min(extent.low, x), std::max(extent.high, x)};
  }
  return extent;
}

/// Sums start afresh after so many values, which keeps their rounding errors small.
constexpr Index run_length = 128;

/// Adds the sums of 1, t, t^2, ... over the first `count` offsets to the moments.
HWY_NOINLINE void add_powers(double* offsets, Index count, double* moments) {
  constexpr Index step = 4;
  std::fill(offsets + count, offsets + round_up(count, lanes<double>), 0.0);
  Vector<double> sums[moments_per_interval];
  MMDKIT_UNROLL for (auto& sum : sums) sum = hn::Zero(doubles);
  for (Index i = 0; i < count; i += lanes<double>) {
    const auto t = hn::Load(doubles, offsets + i);
    const auto square = hn::Mul(t, t);
    const Vector<double> low[step] = {t, square, hn::Mul(square, t), hn::Mul(square, square)};
    auto high = hn::Set(doubles, 1.0);
    MMDKIT_UNROLL for (Index k = 1; k < moments_per_interval; ++k) {
      sums[k] = hn::MulAdd(high, low[(k - 1) % step], sums[k]);
      if (k % step == 0) high = hn::Mul(high, low[step - 1]);
    }
  }
  moments[0] += static_cast<double>(count);
  MMDKIT_UNROLL for (Index k = 1; k < moments_per_interval; ++k) {
    moments[k] += hn::GetLane(hn::SumOfLanes(doubles, sums[k]));
  }
}

void add_interval_moments(std::span<const double> values, double edge, double width,
                          std::span<double> moments) {
  HWY_ALIGN std::array<double, run_length> offsets;
  const double per_width = 1.0 / width;
  for (Index first = 0; first < std::ssize(values); first += run_length) {
    const Index count = std::min(run_length, std::ssize(values) - first);
    for (Index i = 0; i < count; ++i) offsets[i] = (values[first + i] - edge) * per_width - 0.5;
    add_powers(offsets.data(), count, moments.data());
  }
}

/// For each of a batch of targets y, adds partial sums of w_j exp(-(x_j - y)^2 / (2 sigma^2)) over the range
/// and up to a vector beyond it.
HWY_INLINE void add_near(const PointSet& points, Range near, const double* targets, double sigma,
                         Batch<double>& sums) {
  const auto scale = hn::Set(doubles, std::sqrt(0.5 * std::numbers::log2e) / sigma);
  for (Index j = near.begin; j < near.end; j += lanes<double>) {
    const auto positions = hn::LoadU(doubles, points.positions().data() + j);
    Batch<double> values;
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) {
      const auto distance = hn::Mul(hn::Sub(positions, hn::Set(doubles, targets[i])), scale);
      values[i] = hn::NegMulAdd(distance, distance, hn::Zero(doubles));
    }
    exp2_of<double>(values);
    const auto weights = hn::LoadU(doubles, points.weights().data() + j);
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) sums[i] = hn::MulAdd(weights, values[i], sums[i]);
  }
}

double gauss_form(const PointSet& points, double sigma) {
  const double* x = points.positions().data();
  const double* w = points.weights().data();
  auto total = hn::Zero(doubles);
  Index end = 0;
  for (Index first = 0; first < points.size(); first += batch) {
    const double last = x[std::min(first + batch, points.size()) - 1];
    while (end < points.size() && x[end] - last <= gauss_reach * sigma) ++end;
    Batch<double> sums;
    MMDKIT_UNROLL for (auto& sum : sums) sum = hn::Zero(doubles);
    // Pairs with later blocks stand for their mirror images too. A block is whole batches and whole vectors.
    constexpr Index block = std::lcm(batch, lanes<double>);
    const Range own{first - first % block, first - first % block + block};
    add_near(points, {own.end, end}, x + first, sigma, sums);
    MMDKIT_UNROLL for (auto& sum : sums) sum = hn::Add(sum, sum);
    add_near(points, own, x + first, sigma, sums);
    MMDKIT_UNROLL for (Index i = 0; i < batch; ++i) total =
        hn::MulAdd(hn::Set(doubles, w[first + i]), sums[i], total);
  }
  return hn::GetLane(hn::SumOfLanes(doubles, total));
}

void gauss_sums(const PointSet& points, double sigma, std::span<const double> targets,
                std::span<double> sums) {
  const std::span<const double> x = points.positions();
  Range near;
  for (Index first = 0; first < std::ssize(targets); first += batch) {
    const Index count = std::min(batch, std::ssize(targets) - first);
    std::array<double, batch> y{};
    std::copy_n(&targets[first], count, y.begin());
    while (near.end < points.size() && x[near.end] - y[count - 1] <= gauss_reach * sigma) ++near.end;
    while (near.begin < near.end && y[0] - x[near.begin] > gauss_reach * sigma) ++near.begin;
    Batch<double> partial;
    MMDKIT_UNROLL for (auto& sum : partial) sum = hn::Zero(doubles);
    add_near(points, near, y.data(), sigma, partial);
    for (Index i = 0; i < count; ++i) sums[first + i] = hn::GetLane(hn::SumOfLanes(doubles, partial[i]));
  }
}

}  // namespace
}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(extent_of);
HWY_EXPORT(add_interval_moments);
HWY_EXPORT(gauss_form);
HWY_EXPORT(gauss_sums);

Extent extent_of(std::span<const double> values) { return HWY_DYNAMIC_DISPATCH(extent_of)(values); }

void sort_numbers(std::span<double> values) {
  hwy::Sorter()(values.data(), values.size(), hwy::SortAscending());
}

void add_interval_moments(std::span<const double> values, double edge, double width,
                          std::span<double> moments) {
  HWY_DYNAMIC_DISPATCH(add_interval_moments)(values, edge, width, moments);
}

double gauss_form(const PointSet& points, double sigma) {
  return HWY_DYNAMIC_DISPATCH(gauss_form)(points, sigma);
}

void gauss_sums(const PointSet& points, double sigma, std::span<const double> targets,
                std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(gauss_sums)(points, sigma, targets, sums);
}

}  // namespace mmdkit
#endif

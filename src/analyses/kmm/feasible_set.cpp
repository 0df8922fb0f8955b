#include "analyses/kmm/feasible_set.hpp"

#include <cmath>

namespace mmdkit::weighting {
namespace {

constexpr int max_shift_steps = 200;

struct Clamped {
  double sum = 0.0;
  double size = 0.0;
  Index free = 0;
};

Clamped clamp_shifted(const FeasibleSet& set, std::span<const double> values, double shift,
                      RowVector& point) {
  Clamped clamped;
  for (Index i = 0; i < set.size(); ++i) {
    const double value = std::min(std::max(values[i] - shift, set.lower[i]), set.upper[i]);
    point[i] = value;
    clamped.sum += value;
    clamped.size += std::abs(value);
    clamped.free += static_cast<Index>(value > set.lower[i]) & static_cast<Index>(value < set.upper[i]);
  }
  return clamped;
}

/// The clamped sum falls with the shift, piecewise linearly. Newton steps that leave the bracket bisect it.
FeasibleSet::Projection project_on_sum(const FeasibleSet& set, std::span<const double> values, double sum,
                                       double guess) {
  double low = guess;
  double high = guess;
  for (Index i = 0; i < set.size(); ++i) {
    low = std::min(low, values[i] - set.upper[i]);
    high = std::max(high, values[i] - set.lower[i]);
  }
  FeasibleSet::Projection result{RowVector(values.size()), guess};
  Clamped clamped = clamp_shifted(set, values, guess, result.point);
  for (int step = 0; step < max_shift_steps && std::abs(clamped.sum - sum) > 1e-12 * clamped.size; ++step) {
    (clamped.sum > sum ? low : high) = result.shift;
    const double newton = result.shift + (clamped.sum - sum) / static_cast<double>(clamped.free);
    const double next = low < newton && newton < high ? newton : std::midpoint(low, high);
    if (newton == result.shift || next == result.shift) break;
    result.shift = next;
    clamped = clamp_shifted(set, values, next, result.point);
  }
  // A large shift has too few low bits to meet the sum, so the free values divide what is left.
  const double rest =
      clamped.free == 0 ? 0.0 : (sum - total(result.point)) / static_cast<double>(clamped.free);
  for (Index i = 0; i < set.size(); ++i) {
    double& value = result.point[i];
    value = std::min(std::max(value + (set.is_free(i, value) ? rest : 0.0), set.lower[i]), set.upper[i]);
  }
  return result;
}

/// The gradient of the variable that takes the last of `sum`, when those of least gradient fill up first.
double marginal_gradient(const FeasibleSet& set, std::span<const double> gradient, double sum) {
  std::vector<Index> order = indices({0, set.size()});
  const auto later = [&](Index a, Index b) { return gradient[a] > gradient[b]; };
  std::ranges::make_heap(order, later);
  double left = sum - total(set.lower);
  for (; order.size() > 1; order.pop_back()) {
    left -= set.upper[order.front()] - set.lower[order.front()];
    if (left <= 0.0) break;
    std::ranges::pop_heap(order, later);
  }
  return gradient[order.front()];
}

FeasibleSet::Gap gap_with(const FeasibleSet& set, std::span<const double> point,
                          std::span<const double> gradient, double ridge, double multiplier) {
  double bound = 0.0;
  for (Index i = 0; i < set.size(); ++i) {
    const double slope = gradient[i] + multiplier;
    const double wanted = ridge > 0.0 ? -slope / ridge : std::copysign(HUGE_VAL, -slope);
    const double move = std::min(std::max(wanted, set.lower[i] - point[i]), set.upper[i] - point[i]);
    bound -= move * (2.0 * slope + ridge * move);
  }
  bound += 2.0 * multiplier * ((multiplier > 0.0 ? set.most_sum : set.least_sum) - total(point));
  return {std::max(bound, 0.0), multiplier};
}

}  // namespace

double dot(std::span<const double> a, std::span<const double> b) {
  return static_cast<double>(std::inner_product(a.begin(), a.end(), b.begin(), 0.0L));
}

RowVector add_scaled(std::span<const double> a, double factor, std::span<const double> b) {
  RowVector sum(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) sum[i] = a[i] + factor * b[i];
  return sum;
}

RowVector blend(std::span<const double> a, std::span<const double> b, double fraction) {
  return add_scaled(a, fraction, add_scaled(b, -1.0, a));
}

FeasibleSet::Projection FeasibleSet::project(std::span<const double> values, double guess) const {
  if (least_sum == most_sum) return project_on_sum(*this, values, least_sum, guess);
  RowVector point(values.size());
  const double sum = clamp_shifted(*this, values, 0.0, point).sum;
  if (least_sum <= sum && sum <= most_sum) return {std::move(point), 0.0};
  return project_on_sum(*this, values, std::clamp(sum, least_sum, most_sum), guess);
}

FeasibleSet::Gap FeasibleSet::gap(std::span<const double> point, std::span<const double> gradient,
                                  double ridge) const {
  const double most = -marginal_gradient(*this, gradient, least_sum);
  const double least = least_sum == most_sum ? most : -marginal_gradient(*this, gradient, most_sum);
  const Gap linear = gap_with(*this, point, gradient, ridge, std::clamp(0.0, least, most));
  // A ridge that is lost beside the gradient cannot tighten the bound.
  if (ridge <= 1e-100 * std::sqrt(dot(gradient, gradient))) return linear;
  const double shift = project(add_scaled(point, -1.0 / ridge, gradient), linear.multiplier / ridge).shift;
  const Gap curved = gap_with(*this, point, gradient, ridge, ridge * shift);
  return curved.bound < linear.bound ? curved : linear;
}

}  // namespace mmdkit::weighting

#include "inference/distributions.hpp"

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

namespace mmdkit {
namespace {

/// Boost's series give up on very large shapes, where the gamma distribution is as good as normal.
constexpr double normal_shape = 1e8;

}  // namespace

double normal_tail(double z) { return 0.5 * std::erfc(z / std::numbers::sqrt2); }

double normal_tail_inverse(double tail) { return std::numbers::sqrt2 * boost::math::erfc_inv(2.0 * tail); }

double gamma_tail(double shape, double value) {
  const double z = (value - shape) / std::sqrt(shape);
  // Far below the mean both tails are 1, and Boost would overflow on its way there.
  return shape > normal_shape || z < -10.0 ? normal_tail(z)
                                           : boost::math::gamma_q(shape, std::max(value, 0.0));
}

double gamma_tail_inverse(double shape, double tail) {
  if (shape > normal_shape) return shape + normal_tail_inverse(tail) * std::sqrt(shape);
  return boost::math::gamma_q_inv(shape, tail);
}

double student_tail_inverse(double freedom, double tail) {
  if (tail > 0.5) return -student_tail_inverse(freedom, 1.0 - tail);
  double rest = 0.0;
  const double place = boost::math::ibeta_inv(0.5 * freedom, 0.5, 2.0 * tail, &rest);
  return std::sqrt(freedom * rest / place);
}

double f_tail(double f, double numerator_freedom, double denominator_freedom) {
  return boost::math::ibeta(0.5 * denominator_freedom, 0.5 * numerator_freedom,
                            denominator_freedom / (denominator_freedom + numerator_freedom * f));
}

double fisher_p_value(Index x, Index m, Index y, Index n) {
  constexpr double negligible = 1e-300;
  const Index total = x + y;
  const Range possible{std::max<Index>(0, total - n), std::min(m, total) + 1};
  const auto ratio_to_next = [&](Index k) {
    return static_cast<double>(m - k) * static_cast<double>(total - k) /
           (static_cast<double>(k + 1) * static_cast<double>(n - total + k + 1));
  };
  const auto mode = static_cast<Index>(static_cast<double>(total + 1) * static_cast<double>(m + 1) /
                                       static_cast<double>(m + n + 2));
  // Chances relative to that of the mode, outward from it until they vanish.
  std::vector<double> chances{1.0};
  double observed = x == mode ? 1.0 : 0.0;
  for (const Index step : {1, -1}) {
    double chance = 1.0;
    for (Index k = mode + step; possible.contains(k) && chance > negligible; k += step) {
      chance = step > 0 ? chance * ratio_to_next(k - 1) : chance / ratio_to_next(k);
      chances.push_back(chance);
      if (k == x) observed = chance;
    }
  }
  double all = 0.0;
  double as_rare = 0.0;
  for (const double chance : chances) {
    all += chance;
    // Outcomes that are equally likely differ by rounding.
    if (chance <= observed * (1.0 + 1e-9)) as_rare += chance;
  }
  return std::max(as_rare / all, negligible);
}

std::array<double, 2> normal_interval(double estimate, double variance, double alpha) {
  const double half_width = normal_tail_inverse(0.5 * alpha) * std::sqrt(variance);
  return {estimate - half_width, estimate + half_width};
}

std::array<double, 2> binomial_interval(Index successes, Index trials, double alpha) {
  const auto lower_end = [&](Index count) {
    if (count == 0) return 0.0;
    return boost::math::ibeta_inv(static_cast<double>(count), static_cast<double>(trials - count + 1),
                                  0.5 * alpha);
  };
  return {lower_end(successes), 1.0 - lower_end(trials - successes)};
}

}  // namespace mmdkit

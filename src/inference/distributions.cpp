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

#include "analyses/fit/minimise.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace mmdkit::fit {
namespace {

/// A function of one coordinate and its stated slope.
template <typename Value, typename Slope>
Objective on_line(Value value, Slope slope) {
  return [=](std::span<const double> point, std::span<double> gradient) {
    gradient[0] = slope(point[0]);
    return value(point[0]);
  };
}

TEST(Minimise, FollowsRosenbrocksValley) {
  const auto valley = [](std::span<const double> p) {
    return std::pow(1.0 - p[0], 2) + 100.0 * std::pow(p[1] - p[0] * p[0], 2);
  };
  const Minimum found = minimise(with_differences(valley), {-1.2, 1.0});
  EXPECT_TRUE(found.converged);
  // The central differences are off by 4e-8 there.
  EXPECT_NEAR(found.point[0], 1.0, 1e-6);
  EXPECT_NEAR(found.point[1], 1.0, 1e-6);
}

TEST(Minimise, HasConvergedIfOnlyRoundingStopsIt) {
  // From here the value can fall by 1e-15, which is lost beside 64, and yet the gradient has not vanished.
  const auto bowl = on_line([](double x) { return 64.0 + x * x; }, [](double x) { return 2.0 * x; });
  EXPECT_TRUE(minimise(bowl, {3e-8}).converged);
  EXPECT_TRUE(minimise(bowl, {0.0}).converged);
}

TEST(Minimise, HasNotConvergedIfNoStepHelpsOnASlope) {
  const auto uphill = on_line([](double x) { return x * x; }, [](double x) { return -2.0 * x; });
  const Minimum found = minimise(uphill, {1.0});
  EXPECT_FALSE(found.converged);
  EXPECT_EQ(found.point[0], 1.0);

  const auto cliff =
      on_line([](double x) { return x < 1.0 ? NAN : x * x; }, [](double x) { return 2.0 * x; });
  EXPECT_FALSE(minimise(cliff, {2.0}).converged);
}

TEST(Minimise, HasNotConvergedWithoutAValueOrAMinimum) {
  EXPECT_FALSE(minimise(on_line([](double) { return NAN; }, [](double) { return 0.0; }), {0.0}).converged);
  EXPECT_FALSE(minimise(on_line([](double x) { return x; }, [](double) { return 1.0; }), {0.0}).converged);
}

}  // namespace
}  // namespace mmdkit::fit

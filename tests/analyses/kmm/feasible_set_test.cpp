#include "analyses/kmm/feasible_set.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "base/random.hpp"

namespace mmdkit::weighting {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

constexpr Index size = 5;

double sum_of(const RowVector& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

RowVector normal_vector(Stream& random, double scale) {
  RowVector values(size);
  for (double& value : values) value = scale * random.normal();
  return values;
}

/// Some variables have no room, and every other set has a fixed sum. As for any weights, the bounds can reach
/// both ends of the sum; otherwise the gap is valid but not the least.
FeasibleSet random_set(Stream& random) {
  FeasibleSet set{normal_vector(random, 1.0)};
  for (const double lower : set.lower)
    set.upper.push_back(lower + 0.7 * static_cast<double>(random.below(4)));
  set.least_sum = std::lerp(sum_of(set.lower), sum_of(set.upper), random.uniform());
  set.most_sum = std::min(set.least_sum + static_cast<double>(random.below(2)), sum_of(set.upper));
  return set;
}

bool holds(const FeasibleSet& set, const RowVector& point) {
  for (Index i = 0; i < size; ++i) {
    if (point[i] < set.lower[i] || point[i] > set.upper[i]) return false;
  }
  return set.least_sum - 1e-12 <= sum_of(point) && sum_of(point) <= set.most_sum + 1e-12;
}

/// On every face of the set, the point that is nearest to `values`, if it lies within the face. All corners
/// are among them.
std::vector<RowVector> nearest_on_each_face(const FeasibleSet& set, const RowVector& values) {
  std::vector<RowVector> points;
  for (int face = 0; face < 3 * 3 * 3 * 3 * 3; ++face) {
    RowVector start(size);
    std::vector<Index> free;
    for (int i = 0, rest = face; i < size; ++i, rest /= 3) {
      start[i] = std::array{set.lower[i], set.upper[i], values[i]}[rest % 3];
      if (rest % 3 == 2) free.push_back(i);
    }
    for (const double sum : {sum_of(start), set.least_sum, set.most_sum}) {
      RowVector point = start;
      for (const Index i : free) point[i] += (sum - sum_of(start)) / static_cast<double>(free.size());
      if (holds(set, point)) points.push_back(point);
    }
  }
  return points;
}

/// 2 gradient.d + ridge |d|^2 for the step d.
double change(const RowVector& from, const RowVector& to, const RowVector& gradient, double ridge) {
  double sum = 0.0;
  for (Index i = 0; i < size; ++i) sum += (to[i] - from[i]) * (2.0 * gradient[i] + ridge * (to[i] - from[i]));
  return sum;
}

TEST(FeasibleSet, ProjectsOnTheNearestPointOfAnyFace) {
  for (int trial = 0; trial < 100; ++trial) {
    Stream random(1, "projection", trial);
    const FeasibleSet set = random_set(random);
    const RowVector values = normal_vector(random, 2.0);
    const RowVector nearest =
        std::ranges::min(nearest_on_each_face(set, values), {},
                         [&](const RowVector& point) { return change(values, point, RowVector(size), 1.0); });

    for (const double guess : {0.0, -50.0})
      ASSERT_THAT(set.project(values, guess).point, Pointwise(DoubleNear(1e-11), nearest)) << trial;
  }
}

TEST(FeasibleSet, MeetsItsSumFromFarAway) {
  const FeasibleSet set{RowVector(3, 0.0), RowVector(3, 1.0), 1.0, 1.0};

  // Doubles near the shift are 1e-4 apart.
  const RowVector point = set.project(RowVector(3, 1e12)).point;

  EXPECT_THAT(point, Pointwise(DoubleNear(1e-15), RowVector(3, 1.0 / 3)));
}

TEST(FeasibleSet, TheGapIsTheLargestFallOfTheLowerBound) {
  for (int trial = 0; trial < 100; ++trial) {
    Stream random(2, "gap", trial);
    const FeasibleSet set = random_set(random);
    const RowVector point = nearest_on_each_face(set, normal_vector(random, 1.0)).back();
    const RowVector gradient = normal_vector(random, 1.0);
    for (const double ridge : {0.0, 0.5}) {
      // With a ridge the minimum is the projection of this point, and without one it is at a corner.
      RowVector unbounded = point;
      for (Index i = 0; i < size; ++i) unbounded[i] -= gradient[i] / 0.5;
      double fall = 0.0;
      for (const RowVector& to : nearest_on_each_face(set, unbounded))
        fall = std::max(fall, -change(point, to, gradient, ridge));

      ASSERT_NEAR(set.gap(point, gradient, ridge).bound, fall, 1e-10) << trial << " " << ridge;
    }
  }
}

}  // namespace
}  // namespace mmdkit::weighting

#include "kernel/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace mmdkit {
namespace {

template <typename Term>
double sum_over(std::span<const double> a, std::span<const double> b, Term term) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), term);
}

double square(double value) { return value * value; }

double placed_pair(Geometry geometry, std::span<const double> a, std::span<const double> b) {
  const auto manhattan = [&] { return sum_over(a, b, [](double u, double v) { return std::abs(u - v); }); };
  switch (geometry) {
    case Geometry::squared_distance:
    case Geometry::cosine:
    case Geometry::correlation:
      return sum_over(a, b, [](double u, double v) { return square(u - v); });
    case Geometry::manhattan:
      return square(manhattan());
    case Geometry::bray_curtis:
      return square(manhattan() / sum_over(a, b, std::plus()));
    case Geometry::jaccard:
      return square(manhattan() / sum_over(a, b, [](double u, double v) { return std::max(u, v); }));
    case Geometry::dot_product:
      return sum_over(a, b, std::multiplies());
    case Geometry::given_distance:
    case Geometry::given:
      break;
  }
  throw std::logic_error("a given matrix has no rows to compare");
}

}  // namespace

void place_row(Geometry geometry, std::span<double> row) {
  if (geometry == Geometry::jaccard) {
    for (double& value : row) value = value != 0.0 ? 1.0 : 0.0;
  } else if (moves_rows(geometry)) {
    // A power of two keeps the squares in range, and rounds nothing.
    double largest = 0.0;
    for (const double value : row) largest = std::max(largest, std::abs(value));
    const double scale = std::ldexp(1.0, -std::max(std::ilogb(largest), -1000));
    for (double& value : row) value *= scale;
    if (geometry == Geometry::correlation) {
      const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(row.size());
      for (double& value : row) value -= mean;
    }
    const double length = std::sqrt(sum_over(row, row, std::multiplies()));
    for (double& value : row) value = length > 0.0 ? value / length : 0.0;
  }
}

double pair_number(Geometry geometry, std::span<const double> a, std::span<const double> b) {
  if (!moves_rows(geometry)) return placed_pair(geometry, a, b);
  std::vector<double> first(a.begin(), a.end());
  std::vector<double> second(b.begin(), b.end());
  place_row(geometry, first);
  place_row(geometry, second);
  return placed_pair(geometry, first, second);
}

}  // namespace mmdkit

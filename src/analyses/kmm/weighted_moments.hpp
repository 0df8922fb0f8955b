#pragma once

#include <cmath>
#include <optional>

#include "base/index.hpp"

namespace mmdkit::weighting {

inline std::optional<double> if_finite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

struct WeightedMoments {
  /// The mean is origin + offset, which keeps its low bits when the values are far from zero.
  double origin = 0.0;
  double offset = 0.0;
  /// The variance is sum w (x - mean)^2 / (sum w - sum w^2 / sum w), so its divisor is n - 1 for equal
  /// weights. It is 0 for equal values.
  double variance = 0.0;
  /// The squared standard error of the mean, were the weights fixed in advance. NaN for a single row.
  double squared_error = 0.0;

  [[nodiscard]] double mean() const { return origin + offset; }
  [[nodiscard]] double mean_less(const WeightedMoments& other) const {
    return (origin - other.origin) + (offset - other.offset);
  }
};

/// The moments of value(row) over the rows whose weight(row) is positive. Without such rows, the mean is NaN.
template <typename ValueOf, typename WeightOf>
WeightedMoments weighted_moments(Range rows, const ValueOf& value, const WeightOf& weight) {
  const auto each_row = [&](const auto& visit) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (const double size = weight(row); size > 0.0) visit(static_cast<long double>(value(row)), size);
    }
  };
  long double origin = 0.0L;
  long double weights = 0.0L;
  long double squared_weights = 0.0L;
  long double sum = 0.0L;
  each_row([&](long double x, long double w) {
    if (weights == 0.0L) origin = x;
    weights += w;
    squared_weights += w * w;
    sum += w * (x - origin);
  });
  const long double offset = sum / weights;
  long double squares = 0.0L;
  long double squared_influences = 0.0L;
  each_row([&](long double x, long double w) {
    const long double square = (x - origin - offset) * (x - origin - offset);
    squares += w * square;
    squared_influences += w * w * square;
  });
  const long double divisor = weights - squared_weights / weights;
  return {static_cast<double>(origin), static_cast<double>(offset),
          squares > 0.0L ? static_cast<double>(squares / divisor) : 0.0,
          static_cast<double>(squared_influences / (divisor * weights))};
}

}  // namespace mmdkit::weighting

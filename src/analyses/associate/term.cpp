#include "analyses/associate/term.hpp"

#include <cmath>

namespace mmdkit::associate {
namespace {

/// The knots are interpolated quantiles, taken of the distinct values if ties would put two in one place.
std::vector<double> spline_knots(std::vector<double> values) {
  std::ranges::sort(values);
  const auto quantiles = [&] {
    std::vector<double> knots;
    const Index last = std::ssize(values) - 1;
    for (Index k = 0; k <= TermColumns::spline_columns; ++k) {
      const auto [place, rest] = std::div(k * last, TermColumns::spline_columns);
      knots.push_back(std::lerp(values[place], values[std::min(place + 1, last)],
                                static_cast<double>(rest) / TermColumns::spline_columns));
    }
    return knots;
  };
  std::vector<double> knots = quantiles();
  if (std::ranges::adjacent_find(knots) == knots.end()) return knots;
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return quantiles();
}

}  // namespace

TermColumns::TermColumns(const Term& term, std::vector<double> values, bool linear)
    : values_(std::move(values)),
      is_category_(term.is_category()),
      count_(is_category_ ? std::ssize(term.levels) - 1
             : linear     ? 1
                          : spline_columns) {
  if (is_category_) return;
  const auto [least, most] = std::ranges::minmax(values_);
  for (double& value : values_) value = (value - least) / (most - least);
  if (!linear) knots_ = spline_knots(values_);
}

std::vector<double> TermColumns::operator[](Index column) const {
  std::vector<double> values = values_;
  // A truncated cubic from the knot on. The difference of two is straight at the last knot, which is 1.
  const auto cubic = [](double x, double knot) {
    return std::pow(std::max(x - knot, 0.0), 3) / (1.0 - knot);
  };
  for (double& x : values) {
    if (is_category_) {
      x = x == static_cast<double>(column + 1) ? 1.0 : 0.0;
    } else if (column > 0) {
      x = cubic(x, knots_[column - 1]) - cubic(x, knots_[spline_columns - 1]);
    }
  }
  return values;
}

}  // namespace mmdkit::associate

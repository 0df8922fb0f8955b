#include "analyses/associate/design/term.hpp"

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

/// Whether the design has what is left of a term without one of its variables. If so, that variable's origin
/// does not change what the design spans.
bool has_term_without(std::span<const Term> terms, const Term& term, Index variable) {
  std::vector<Index> rest = term.variables;
  std::erase(rest, variable);
  return rest.empty() || std::ranges::count(terms, rest, &Term::variables) > 0;
}

}  // namespace

TermColumns::TermColumns(const Term& term, std::span<const Term> terms, std::span<const Variable> variables,
                         bool linear)
    : combinations_(Classes::all_in_one(std::ssize(variables.front().values))), count_(1) {
  for (const Index place : term.variables) {
    const std::vector<double>& values = variables[place].values;
    if (variables[place].is_category()) {
      combinations_ = combinations_.split_by(values);
      continue;
    }
    const auto [least, most] = std::ranges::minmax(values);
    const double origin = !linear || has_term_without(terms, term, place) ? least : 0.0;
    Number& number = numbers_.emplace_back(Number{values, origin, std::max(most - origin, origin - least)});
    if (linear) continue;
    std::vector<double> scaled = values;
    for (double& value : scaled) value = (value - number.origin) / number.scale;
    number.knots = spline_knots(std::move(scaled));
    count_ *= spline_columns;
  }
  // The intercept stands for the first combination.
  count_ *= combinations_.count() - (numbers_.empty() ? 1 : 0);
}

std::vector<double> TermColumns::operator[](Index column) const {
  if (numbers_.empty()) ++column;
  std::vector<double> values(combinations_.items());
  std::ranges::transform(combinations_.of, values.begin(),
                         [wanted = column % combinations_.count()](Index code) { return code == wanted; });
  column /= combinations_.count();
  // A truncated cubic from the knot on. The difference of two is straight at the last knot, which is 1.
  const auto cubic = [](double x, double knot) {
    const double beyond = std::max(x - knot, 0.0);
    return beyond * beyond * beyond / (1.0 - knot);
  };
  for (const Number& number : numbers_) {
    const Index piece = column % spline_columns;
    column /= spline_columns;
    for (Index unit = 0; unit < combinations_.items(); ++unit) {
      const double x = (number.values[unit] - number.origin) / number.scale;
      values[unit] *=
          piece == 0 ? x : cubic(x, number.knots[piece - 1]) - cubic(x, number.knots[spline_columns - 1]);
    }
  }
  return values;
}

}  // namespace mmdkit::associate

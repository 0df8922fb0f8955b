#include "analyses/kmm/effect.hpp"

#include <fmt/core.h>

#include "analyses/kmm/fitters.hpp"
#include "analyses/kmm/targets.hpp"
#include "analyses/kmm/weighted_moments.hpp"
#include "base/text.hpp"
#include "engine/landmarks/inverse_factor.hpp"
#include "inference/distributions.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::weighting {
namespace {

constexpr double interval_tail = 0.025;

/// With more features than half the rows, a fit would follow the noise and leave too few residuals.
bool admits_regression(Index features, Index rows) {
  return features <= max_least_squares_features && 2 * (features + 1) <= rows;
}

RowVector normalised(const RowVector& weights) {
  return add_scaled(RowVector(weights.size()), 1.0 / total(weights), weights);
}

/// A linear fit, at each pooled row.
struct LinearFit {
  RowVector fitted;
  /// The factor of each outcome in the sum of gap_i f(x_i).
  RowVector influence;
  Index coefficients = 1;
};

/// Collective. Least squares under `weights`, which sum to 1. `gap` sums to 0.
LinearFit fit_outcomes(const Context& context, const TrainAndTest& samples, const RowVector& values,
                       const RowVector& weights, const RowVector& gap) {
  const auto map = standardised_columns(context, *samples.train());
  const Context rest = context.holding(regression_bytes(context, map->width(), 1));
  FeatureBlocks features(rest, samples.rows, map, /*keep=*/false);
  RowVector weighted(values.size());
  std::ranges::transform(values, weights, weighted.begin(), std::multiplies());
  const FeatureBlocks::Moments moments = features.moments(rest, weights, weighted);
  LocalWork work(context);
  std::optional<InverseFactor> factor;
  context.comm.all_or_none([&] { factor.emplace(normal_equations(moments, 1.0, 0.0).view(), &work); });
  const auto solved_at_rows = [&](double for_intercept, RowVector right_side) {
    right_side.insert(right_side.begin(), for_intercept);
    const RowVector solution = factor->solve(right_side);
    return add_scaled(features.times(rest, std::span(solution).subspan(1)), solution[0],
                      RowVector(values.size(), 1.0));
  };
  LinearFit fit{solved_at_rows(total(weighted), moments.valued),
                solved_at_rows(0.0, features.weighted_sum(rest, gap).features), factor->rank()};
  std::ranges::transform(fit.influence, weights, fit.influence.begin(), std::multiplies());
  return fit;
}

/// The outcomes as (y - origin) / scale, so that their squares neither vanish nor overflow. A missing one is
/// 0.
struct ScaledOutcomes {
  explicit ScaledOutcomes(std::span<const double> outcomes)
      : origin(*std::ranges::find_if(outcomes, [](double value) { return !std::isnan(value); })) {
    double largest = 0.0;
    for (const double value : outcomes) largest = std::fmax(largest, std::abs(value - origin));
    if (largest > 0.0) scale = largest;
    for (const double value : outcomes) values.push_back(std::isnan(value) ? 0.0 : (value - origin) / scale);
  }

  double origin;
  double scale = 1.0;
  RowVector values;
};

/// The sums of some rows' weights, and of their weighted values, for each subject or else for each row.
struct UnitSums {
  UnitSums(Range rows, const RowVector& row_weights, const RowVector& row_values, const Factor& subjects)
      : weights(subjects.empty() ? rows.size() : std::ssize(subjects.levels)), values(weights) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index unit = subjects.empty() ? row - rows.begin : subjects.codes[row];
      weights[unit] += row_weights[row];
      values[unit] += row_weights[row] * row_values[row];
    }
  }

  RowVector weights;
  RowVector values;
};

}  // namespace

OutcomeEffect outcome_effect(const Context& context, const TrainAndTest& samples,
                             std::span<const double> outcomes, std::span<const double> weights,
                             const Factor& subjects) {
  const Range train{0, samples.m};
  const Range test{samples.m, std::ssize(outcomes)};
  const auto is_missing = [](double value) { return std::isnan(value); };
  const Index known = samples.m - std::ranges::count_if(outcomes.first(samples.m), is_missing);
  const Index test_gaps = std::ranges::count_if(outcomes.subspan(samples.m), is_missing);
  const bool compares = test_gaps < test.size();
  if (const Index gaps = samples.m - known + (compares ? test_gaps : 0); gaps > 0) {
    context.log->warn(
        fmt::format("the outcome is missing in {}; the weights balance all rows, so the effect may be "
                    "biased: remove such rows first",
                    count_of(gaps, "row")));
  }
  const auto over_known = [&](RowVector factors) {
    factors.resize(outcomes.size());
    for (std::size_t row = 0; row < factors.size(); ++row)
      factors[row] *= is_missing(outcomes[row]) ? 0.0 : 1.0;
    return normalised(factors);
  };
  const RowVector plain = over_known(samples.weights_of(train));
  const RowVector matched = over_known({weights.begin(), weights.end()});
  const RowVector target =
      compares ? over_known(samples.weights_of(test)) : normalised(samples.weights_of(test));

  const ScaledOutcomes y(outcomes);
  OutcomeEffect effect{.is_corrected =
                           admits_regression(samples.rows->columns(), known) && std::isfinite(matched[0])};
  const LinearFit fit =
      effect.is_corrected
          ? fit_outcomes(context.holding(samples.rows->held_bytes()), samples, y.values, plain,
                         add_scaled(target, -1.0, matched))
          : LinearFit{RowVector(outcomes.size(), dot(matched, y.values)), RowVector(outcomes.size())};
  const RowVector factors = add_scaled(matched, 1.0, fit.influence);
  const RowVector residuals = add_scaled(y.values, -1.0, fit.fitted);
  const double expected = dot(factors, y.values);
  effect.plain_mean = y.origin + y.scale * dot(plain, y.values);
  effect.expected_mean = y.origin + y.scale * expected;
  if (compares) {
    effect.test_mean = y.origin + y.scale * dot(target, y.values);
    effect.unweighted = y.scale * (dot(target, y.values) - dot(plain, y.values));
    effect.weighted = y.scale * (dot(target, y.values) - expected);
  }

  const Index units = std::ranges::count_if(UnitSums(train, plain, residuals, subjects).weights,
                                            [](double weight) { return weight > 0.0; });
  const double inflation =
      static_cast<double>(units) / static_cast<double>(std::max(units - fit.coefficients, units / 2));
  const UnitSums trained(train, factors, residuals, subjects);
  const double training_variance = inflation * dot(trained.values, trained.values);
  double residual_variance = 0.0;
  for (Index row = 0; row < samples.m; ++row)
    residual_variance += inflation * matched[row] * residuals[row] * residuals[row];
  // Test rows without outcomes vary as their fitted values do, and as the residuals of like training rows.
  const UnitSums tested(test, target, compares ? residuals : fit.fitted, subjects);
  const double test_squares = dot(tested.weights, tested.weights);
  const double test_variance = weighted_moments(
                                   {0, std::ssize(tested.weights)},
                                   [&](Index unit) { return tested.values[unit] / tested.weights[unit]; },
                                   [&](Index unit) { return tested.weights[unit]; })
                                   .squared_error +
                               (compares ? 0.0 : residual_variance * test_squares);
  const double variance = training_variance + test_variance;
  effect.standard_error = y.scale * std::sqrt(variance);
  if (!std::isfinite(variance)) return effect;

  // Satterthwaite's degrees of freedom, since a few units may carry most of either variance.
  double fourth_powers = 0.0;
  for (const double weight : trained.weights) fourth_powers += std::pow(weight, 4);
  const double inverse_freedom =
      std::pow(training_variance / variance / dot(trained.weights, trained.weights), 2) * fourth_powers *
          inflation +
      std::pow(test_variance / variance, 2) / (1.0 / test_squares - 1.0);
  const double freedom = variance > 0.0 ? std::max(1.0, 1.0 / inverse_freedom) : 1.0;
  const double reach = student_tail_inverse(freedom, interval_tail) * effect.standard_error;
  effect.interval = {effect.estimate() - reach, effect.estimate() + reach};
  return effect;
}

}  // namespace mmdkit::weighting

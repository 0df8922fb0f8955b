#pragma once

#include <array>
#include <cmath>
#include <span>

#include "analyses/kmm/kernel_problem.hpp"
#include "data/cohort/cohort.hpp"

namespace mmdkit::weighting {

/// An outcome in the test rows, against what the training rows lead one to expect there.
struct OutcomeEffect {
  /// NaN if no test row has an outcome, and so are the two differences.
  double test_mean = not_a_number;
  /// The training rows' mean with their sampling weights alone.
  double plain_mean = 0.0;
  /// Their weighted mean, corrected by regression for the imbalance that the weights leave.
  double expected_mean = 0.0;
  /// The test rows' mean less each of those two.
  double unweighted = not_a_number;
  double weighted = not_a_number;
  /// False if the features were too many for a regression.
  bool is_corrected = false;
  /// The standard error of `estimate`, and its 95% interval.
  double standard_error = not_a_number;
  std::array<double, 2> interval{not_a_number, not_a_number};

  [[nodiscard]] bool has_test_outcomes() const { return !std::isnan(test_mean); }
  [[nodiscard]] double estimate() const { return has_test_outcomes() ? weighted : expected_mean; }
};

/// Collective. With f the least-squares fit of the outcome on the training rows, the expected mean is that of
/// f over the test rows plus the weighted mean of the residuals. It is linear in the training outcomes,
/// sum a_i y_i, so its variance is estimated by sum a_i^2 r_i^2, to which the test rows add their own.
///
/// `outcomes` has a number for each pooled row, or NaN, which leaves the row out with a warning. If there are
/// `subjects`, the terms of each are summed before they are squared.
OutcomeEffect outcome_effect(const Context& context, const TrainAndTest& samples,
                             std::span<const double> outcomes, std::span<const double> weights,
                             const Factor& subjects);

}  // namespace mmdkit::weighting

#pragma once

#include "analyses/kmm/weighted_moments.hpp"
#include "base/log.hpp"

#include <cmath>
#include <span>

namespace mmdkit::weighting {

/// An outcome in the test rows, and in the training rows without the weights and with them.
struct OutcomeEffect {
  WeightedMoments test;
  WeightedMoments plain;
  WeightedMoments weighted;

  /// A difference is the test rows' mean less the training rows' mean.
  [[nodiscard]] double unweighted_difference() const { return test.mean_less(plain); }
  [[nodiscard]] double weighted_difference() const { return test.mean_less(weighted); }
  /// The standard error of the weighted difference, were the weights fixed in advance.
  [[nodiscard]] double standard_error() const {
    return std::sqrt(test.squared_error + weighted.squared_error);
  }
};

/// Compares an outcome between the samples. `outcomes` has one number for each pooled row, or NaN, which
/// leaves the row out with a warning.
OutcomeEffect outcome_effect(Log& log, std::span<const double> outcomes, std::span<const double> weights);

}  // namespace mmdkit::weighting

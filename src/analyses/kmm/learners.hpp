#pragma once

#include <cmath>

#include "analyses/kmm/kernel_problem.hpp"
#include "analyses/kmm/targets.hpp"
#include "mmdkit/kmm.hpp"

namespace mmdkit::weighting {

/// Kernel ridge regression is exact up to this many training rows, and takes this many landmarks beyond.
inline constexpr Index ridge_landmarks = 1000;

struct LearnerOptions {
  /// The penalty on the squared norm of the fitted function: scikit-learn's `alpha` for ridge regression, and
  /// 1 / C for the classifier. Least squares has none. When it is empty, each fit chooses its own by
  /// cross-validation with its weights.
  std::optional<double> penalty;
};

void validate(const LearnerOptions& options);

/// One fit, judged on the test rows.
struct LearnerFit {
  /// For each test row, a number or the position of a class.
  std::vector<double> predictions;
  /// The mean squared error, or the fraction misclassified. Empty if no test row has a label.
  std::optional<double> error;
  /// The penalty that was used. Least squares has none.
  std::optional<double> penalty;
};

struct LearnerComparison {
  LearnerFit unweighted;
  LearnerFit weighted;
  /// The number of test rows that have a label, and for regression the variance of those labels.
  Index scored_rows = 0;
  std::optional<double> label_variance;
  /// The number of landmarks if the kernel was approximated, and otherwise 0.
  Index landmarks = 0;
  /// The weighted error less the unweighted one, and its standard error over the test rows.
  std::optional<double> difference;
  std::optional<double> standard_error;
  /// The number of training rows in each class.
  std::vector<Index> class_rows;

  /// A change in the error counts if it is over twice its standard error.
  [[nodiscard]] bool is_clear() const {
    return difference && standard_error && std::abs(*difference) > 2.0 * *standard_error;
  }
};

/// Collective. Fits the learner with the sampling weights alone, and with the weights and the kernel of
/// `matched`. Each fit has an intercept that is not penalised, and minimises
///
///     least squares   sum_i b_i (y_i - f(x_i))^2 over linear f
///     ridge           the same + penalty |f|^2 over the kernel's functions
///     svc             sum_i b_i max(0, 1 - y_i f(x_i)) + penalty |f|^2 / 2, each class against the rest
LearnerComparison compare_learners(const Context& context, const TrainAndTest& samples,
                                   const Targets& targets, const KmmOptions& matching,
                                   const KmmResult& matched, const LearnerOptions& options);

}  // namespace mmdkit::weighting

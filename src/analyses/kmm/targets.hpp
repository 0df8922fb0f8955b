#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "data/cohort/cohort.hpp"

namespace mmdkit::weighting {

enum class Learner { least_squares, ridge, svc };
inline constexpr Names<Learner, 3> learner_names{{"least-squares", "ridge", "svc"}};

inline constexpr Index max_least_squares_features = 2000;

/// What a learner is to predict.
struct Targets {
  Learner learner = Learner::ridge;
  /// For each pooled row, its number or the position of its class. NaN where it has no label.
  std::vector<double> values;
  /// The names of the classes. Regression has none.
  std::vector<std::string> classes;
};

/// Reads the labels of a cohort whose first group is for training. Without a `wanted` learner, numbers with
/// more than two values get ridge regression, and all else is classified. Throws if the learner cannot use
/// them.
Targets read_targets(const Cohort& cohort, std::optional<Learner> wanted);

/// Each pooled row's outcome, or NaN. Throws unless they are numbers, and the training rows have some.
std::vector<double> read_outcomes(const Cohort& cohort);

/// Each pooled row's sampling weight, scaled to a mean of 1 in each group. A group without any has equal
/// ones. Throws unless all rows of the other have a positive number.
std::vector<double> read_sampling_weights(const Cohort& cohort);

}  // namespace mmdkit::weighting

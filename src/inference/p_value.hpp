#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/log.hpp"
#include "base/names.hpp"
#include "inference/labelings.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit {

/// A statistic under each labelling, the observed one first. Large values speak against the null hypothesis.
struct NullDraws {
  std::vector<double> statistics;
  /// Two statistics this close may be equal in exact arithmetic, and count as a tie.
  double tolerance = 0.0;

  /// The share of labelings, the observed one included, whose statistic is at least the observed. Never 0.
  [[nodiscard]] double p_value() const;
  /// The value above which the observed statistic has p <= alpha. Empty if there are too few labelings.
  [[nodiscard]] std::optional<double> threshold(double alpha) const;
  /// Less their mean and over their standard deviation, or all 0 if they are all ties.
  [[nodiscard]] NullDraws standardised() const;
  [[nodiscard]] std::vector<double> permuted() const { return {statistics.begin() + 1, statistics.end()}; }
};

/// Throws a usage error for a level or a number of permutations out of range.
void validate(const PermutationOptions& options);

/// The one rule behind every verdict. A test that was not made, whose p-value is NaN, rejects nothing.
inline bool rejects(double p_value, double alpha) { return p_value <= alpha; }

/// Warns if no outcome could have been rejected.
Verdict make_verdict(const Labelings& labelings, std::optional<double> p_value, double alpha, Log& log);

enum class Adjust { holm, bh };
inline constexpr Names<Adjust, 2> adjust_names{{"holm", "bh"}};

/// Holm's step-down values control the family-wise error, and Benjamini and Hochberg's the false discovery
/// rate.
std::vector<double> adjust_p_values(std::span<const double> p_values, Adjust method);

}  // namespace mmdkit

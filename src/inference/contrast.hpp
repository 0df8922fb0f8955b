#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "inference/held_units.hpp"
#include "inference/p_value.hpp"
#include "inference/share_bound.hpp"

// The statistics of a kernel K between units, from each of the forms in which its sums can be had.
namespace mmdkit {

/// Which statistic the labelings are given.
enum class Contrast {
  /// The unbiased mmd2. With strata it is c'Uc / (c'c)^2, where c is the 0/1 label less its stratum's mean,
  /// and U is K after U-centring within strata (Szekely and Rizzo 2014). The pooled mmd2 can be blind to an
  /// effect within strata.
  unbiased,
  /// c'Kc / (c'c)^2, which with one stratum is mmd2_biased. Its diagonal favours noisy rows.
  centred,
};

/// The sums of K under a labeling with m units of X and n of Y.
struct GroupSums {
  double m = 0.0;
  double n = 0.0;
  /// Over pairs of distinct units, in both orders.
  double within_x = 0.0;
  double within_y = 0.0;
  /// Over one unit of X and one of Y.
  double across = 0.0;
  /// Over each unit with itself.
  double self_x = 0.0;
  double self_y = 0.0;

  /// Gretton et al. (2012), eqs. 3 and 5.
  [[nodiscard]] double mmd2() const {
    return within_x / (m * (m - 1.0)) + within_y / (n * (n - 1.0)) - 2.0 * across / (m * n);
  }
  [[nodiscard]] double mmd2_biased() const {
    return (within_x + self_x) / (m * m) + (within_y + self_y) / (n * n) - 2.0 * across / (m * n);
  }
  /// The sum of the two groups' variances in feature space.
  [[nodiscard]] double spread() const {
    return (self_x - within_x / (m - 1.0)) / m + (self_y - within_y / (n - 1.0)) / n;
  }
};

/// mmd2 is linear in those sums. These are its weights for one ordered pair of each kind.
struct UnbiasedWeights {
  UnbiasedWeights(double m, double n)
      : within_x(GroupSums{m, n, 1.0}.mmd2()),
        within_y(GroupSums{m, n, 0.0, 1.0}.mmd2()),
        across(GroupSums{m, n, 0.0, 0.0, 0.5}.mmd2()) {}

  double within_x;
  double within_y;
  double across;
};

/// s'Ks, s'Kw and w'Kw, for the 0/1 vector s of the marked units and some fixed weights w.
struct LabelForms {
  double own = 0.0;
  double with_weights = 0.0;
  double weights = 0.0;

  /// If all weights and all k(x, x) are 1. The marked group stands for X.
  [[nodiscard]] GroupSums group_sums(const Design& design) const;
  /// The centred contrast, if the weights are the marked shares. `scatter` is the design's.
  [[nodiscard]] double centred(double scatter) const {
    return (own - 2.0 * with_weights + weights) / (scatter * scatter);
  }
};

/// A contrast as a function of the marked rows s: form_factor * s'Ks + s'per_row + constant, where K has no
/// pairs within a unit.
struct Quadratic {
  double form_factor = 0.0;
  std::vector<double> per_row;
  double constant = 0.0;
};

/// Each held row's sums of K.
struct RowSums {
  /// Over all other units. With strata, each of those is weighted by its marked fraction.
  std::span<const double> with_others;
  /// Over its own unit.
  std::span<const double> with_self;
  /// Over the other units of its stratum. Only the unbiased contrast under strata reads it.
  std::span<const double> in_stratum;
};

/// If the rows are distributed, it has the terms of those held. Under strata the unbiased contrast is shifted
/// by a constant, so that the observed labeling has its centred contrast.
Quadratic quadratic_of(Contrast contrast, const Design& design, const RowSums& sums,
                       const HeldUnits& held = {});

/// U-centring a stratum of n units takes a_i + a_j from each of its K_ij. This is the sum of a_i over `units`
/// of them, from their sum of K with the stratum's other units, and that of the whole stratum.
inline double centring_term(double units, double their_sum, double n, double stratum_sum) {
  return n > 2.0 ? (their_sum - 0.5 * units * stratum_sum / (n - 1.0)) / (n - 2.0) : 0.5 * their_sum;
}

/// The weight of each pair in the observed default contrast, up to a common factor.
class PairWeights {
 public:
  explicit PairWeights(const Design& design)
      : design_(design),
        unbiased_(static_cast<double>(design.m_units()), static_cast<double>(design.n_units())) {}

  /// The coefficient of a pair of rows, which is 0 if they are of one unit.
  double operator()(Index a, Index b) const {
    const Index unit_a = design_.unit_of(a);
    const Index unit_b = design_.unit_of(b);
    if (unit_a == unit_b) return 0.0;
    const double weight = design_.weight_of(a) * design_.weight_of(b);
    if (design_.has_strata()) return weight * design_.centred_label(unit_a) * design_.centred_label(unit_b);
    return weight * (in_x(a) != in_x(b) ? unbiased_.across
                     : in_x(a)          ? unbiased_.within_x
                                        : unbiased_.within_y);
  }

 private:
  [[nodiscard]] bool in_x(Index row) const { return row < design_.m(); }

  const Design& design_;
  UnbiasedWeights unbiased_;
};

/// The sums of the features, and of their squared lengths, over some units.
struct FeatureSum {
  std::vector<double> features;
  double squares = 0.0;

  auto fields() { return MMDKIT_NAMED(features, squares); }
};

/// The contrasts of K = F F' from the sums of the features F, which cancel less than those of K. `expected_x`
/// has each unit's features weighted by its weight in X.
double unbiased_contrast(const Design& design, const FeatureSum& all, const FeatureSum& in_x);
double centred_contrast(double scatter, std::span<const double> expected_x, const FeatureSum& in_x);

/// What one kernel says of two samples.
struct Measurement {
  Estimate estimate;
  /// Empty without labelings.
  NullDraws draws;
  /// For each held unit, its sums over the other units of X and of Y, and its kernel value with itself.
  std::vector<double> with_x;
  std::vector<double> with_y;
  std::vector<double> with_self;
  /// Their totals.
  GroupSums groups;
  HeldUnits held;
  /// If it was asked for, and the design allows it.
  std::optional<ShareError> share_error;
  /// For a test of several views: the labelings' scores, which decide it, and the views, strongest first.
  NullDraws scores;
  std::vector<ViewResult> views;

  [[nodiscard]] const NullDraws& deciding_draws() const { return views.empty() ? draws : scores; }
};

/// Sets the totals, and from them the estimate with an interval of the level 1 - alpha. It leaves out the
/// kernel and the statistic, and gives the sizes as if there were no strata or pairs.
void estimate_difference(const Design& design, double alpha, Measurement& sums);

}  // namespace mmdkit

#pragma once

#include <array>
#include <functional>

#include "inference/contrast.hpp"

namespace mmdkit {

// The size of a difference: Estimate::difference and Estimate::share. docs/methods.md has the formulas.

/// Sets both, for a design without strata or pairs.
void set_effect_size(const GroupSums& sums, Estimate& estimate);

/// With strata or pairs, sizes come from subgroups: the units of one group in one stratum. Subgroup 2s holds
/// the X of stratum s, and subgroup 2s + 1 its Y.
class Subgroups {
 public:
  /// Weighted sums of K, each over pairs of distinct units taken once: within the subgroups of X, within
  /// those of Y, and between the two subgroups of a stratum.
  using Terms = std::array<double, 3>;
  using Product = std::function<double(Index, Index)>;

  static bool are_needed(const Design& design) { return design.has_strata() || design.has_pairs(); }

  /// The design must outlive it.
  explicit Subgroups(const Design& design);

  [[nodiscard]] Index count() const { return std::ssize(sizes_); }
  [[nodiscard]] Index subgroup_of(Index unit) const {
    return 2 * design_.stratum_of(unit) + (unit < design_.m_units() ? 0 : 1);
  }

  /// From each held unit's sums.
  [[nodiscard]] Terms terms_of(std::span<const UnitSums> units, const HeldUnits& held = {}) const;
  /// Or from the sum of K over two subgroups, its value for two units, and its diagonal.
  [[nodiscard]] Terms terms_of(const Product& of_subgroups, const Product& of_units,
                               std::span<const double> with_self, const HeldUnits& held = {}) const;

  /// Sets both sizes, unless the design leaves no way to tell them from noise. The estimate has its
  /// statistic.
  void set_effect_size(const Terms& terms, std::span<const double> with_self, Estimate& estimate,
                       const HeldUnits& held = {}) const;

 private:
  const Design& design_;
  std::vector<double> sizes_;
  /// For each stratum, the weight in the third term of any pair across it, and what partners have on top.
  std::vector<double> across_weights_;
  std::vector<double> partner_weights_;
  /// For each group, the sum of its subgroups' sizes less one.
  std::array<double, 2> freedom_{};
  /// The partners behind the third term.
  double weighed_partners_ = 0.0;
};

/// The mean of X less that of Y, over units, and within strata. Strata count by the variance of their labels,
/// as in a regression on the group and the strata.
double mean_difference(const Design& design, std::span<const double> by_row);

/// A warning, if rounding errors are as large as what the measurement could tell apart.
std::optional<std::string> rounding_doubt(const Measurement& found, Precision precision);

}  // namespace mmdkit

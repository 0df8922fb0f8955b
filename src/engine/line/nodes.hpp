#pragma once

#include <array>

#include "base/index.hpp"

namespace mmdkit {

/// The nodes on which a smooth function is interpolated over [-1/2, 1/2].
template <Index count>
class Nodes {
 public:
  using Values = std::array<double, count>;

  constexpr explicit Nodes(const Values& in_1024ths) {
    for (Index k = 0; k < count; ++k) places_[k] = in_1024ths[k] / 1024;
    for (Index k = 0; k < count; ++k) {
      double product = 1.0;
      for (Index other = 0; other < count; ++other) product *= other == k ? 1.0 : places_[k] - places_[other];
      factors_[k] = 1.0 / product;
    }
  }

  constexpr double operator[](Index k) const { return places_[k]; }

  /// Lagrange's polynomials: the fraction of a mass at t that each node receives.
  [[nodiscard]] Values fractions(double t) const {
    Values fractions;
    double before = 1.0;
#pragma GCC unroll 16
    for (Index k = 0; k < count; ++k) {
      fractions[k] = before * factors_[k];
      before *= t - places_[k];
    }
    double after = 1.0;
#pragma GCC unroll 16
    for (Index k = count - 1; k >= 0; --k) {
      fractions[k] *= after;
      after *= t - places_[k];
    }
    return fractions;
  }

 private:
  Values places_{};
  Values factors_{};
};

/// Chebyshev's nodes, rounded so that their positions are exact even far from 0, as for time stamps.
inline constexpr Nodes<16> interval_nodes({-510, -490, -452, -396, -325, -241, -149, -50, 50, 149, 241, 325,
                                           396, 452, 490, 510});
inline constexpr Nodes<8> patch_nodes({-502, -426, -284, -100, 100, 284, 426, 502});

}  // namespace mmdkit

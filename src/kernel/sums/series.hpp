#pragma once

#include <span>
#include <vector>

#include "base/matrix.hpp"

namespace mmdkit {

/// The monomials of a few variables up to a degree, lowest degree first.
struct Monomials {
  Monomials(Range variables, Index degree);

  /// A step makes the `count` monomials from `to` on, as those from `from` on times a variable.
  struct Step {
    Index from;
    Index to;
    Index count;
    Index variable;
  };
  std::vector<Step> steps;
  std::vector<Index> degrees;
  /// For each monomial, the product of the factorials of its exponents.
  std::vector<double> factorials;
};

/// Sums of the Gaussian kernel of bandwidth 1 between short rows, in time that is linear in their number.
///
/// The kernel is g(a) g(b) exp(a.b) with g(x) = exp(-|x|^2 / 2). Where |a.b| is within a reach, a polynomial
/// stands in for that exponential. Multiplied out, it is a sum over monomials f of c_f f(a) f(b). So the
/// moments sum_b w_b g(b) f(b) of one side serve all rows of the other. Each monomial is one of the first
/// half of the features times one of the second, which makes both steps matrix products.
class GaussianSeries {
 public:
  /// A series for rows whose squared lengths are at most `reach`.
  GaussianSeries(Index features, Index degree, double reach);

  static constexpr Index highest_degree = 24;
  /// The reach within which no kernel value is off by more than `error`, which is at most 1e-10.
  static double reach_for(Index degree, double error);

  /// The memory and time that a series takes, whatever the instruction set.
  struct Cost {
    Index most_moments;
    Index scratch_values;
    /// The time of a row in add_moments or in evaluate, in multiply-adds.
    Index per_row;
  };
  static Cost cost(Index features, Index degree);

  /// The number of moments. Their order and padding depend on the instruction set in use.
  [[nodiscard]] Index size() const { return layout_.panels.back().start; }

  /// Adds the weighted rows to the moments. Further columns of the rows are ignored. `scratch` and `moments`
  /// start on cache lines.
  void add_moments(MatrixView rows, const double* weights, double* scratch, double* moments) const;
  /// Multiplies each moment by its c_f.
  void weigh(std::span<double> moments) const;
  /// Gives each row's sum over the other side, from that side's moments after `weigh`. `scratch` starts on a
  /// cache line.
  void evaluate(MatrixView rows, const double* moments, double* scratch, double* out) const;

  /// A panel pairs a few consecutive monomials of the first half of the features with the first `depth` of
  /// the second half. The last panel is empty.
  struct Panel {
    Index start;
    Index depth;
  };
  struct Layout {
    Index features;
    Monomials first;
    Monomials second;
    std::vector<Panel> panels;
  };

 private:
  Layout layout_;
  /// The polynomial's coefficients divided by those of Taylor's series.
  std::vector<double> corrections_;
};

}  // namespace mmdkit

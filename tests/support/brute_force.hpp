// The statistics by their definitions, from a kernel matrix that is written out in full.
#pragma once

#include <algorithm>
#include <bit>
#include <string>

#include "data/cohort/cohort.hpp"
#include "support/samples.hpp"

namespace mmdkit {

/// Means of kernel values in [0, 1] agree to this, in whatever order they are summed.
inline constexpr double mean_rounding = 1e-12;

/// A factor whose row i has the level code_of(i).
template <typename CodeOf>
Factor numbered_factor(Index rows, Index levels, CodeOf code_of) {
  Factor factor;
  factor.column = "factor";
  for (Index level = 0; level < levels; ++level) factor.levels.push_back(std::to_string(level));
  for (Index row = 0; row < rows; ++row) factor.codes.push_back(code_of(row));
  return factor;
}

inline Matrix gaussian_gram(MatrixView rows, double sigma) {
  Matrix gram(rows.rows, rows.rows);
  for (Index i = 0; i < rows.rows; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double squared = plain_pair(Geometry::squared_distance, rows.row(i), rows.row(j));
      gram(i, j) = gram(j, i) = std::exp(-0.5 * squared / (sigma * sigma));
    }
  }
  return gram;
}

/// The mean of the kernel over the pairs of a row of `a` and a row of `b`.
inline double gram_mean(const Matrix& gram, const std::vector<Index>& a, const std::vector<Index>& b,
                        bool distinct_rows = false) {
  long double sum = 0.0L;
  Index pairs = 0;
  for (const Index i : a) {
    for (const Index j : b) {
      if (distinct_rows && i == j) continue;
      sum += gram(i, j);
      ++pairs;
    }
  }
  return static_cast<double>(sum / pairs);
}

/// The kernel between subjects, each of which has `replicates` consecutive rows.
inline Matrix subject_gram(const Matrix& gram, Index replicates) {
  const auto rows_of = [&](Index subject) {
    return indices({subject * replicates, (subject + 1) * replicates});
  };
  Matrix means(gram.rows() / replicates, gram.rows() / replicates);
  for (Index a = 0; a < means.rows(); ++a) {
    for (Index b = 0; b < means.rows(); ++b) means(a, b) = gram_mean(gram, rows_of(a), rows_of(b));
  }
  return means;
}

/// The unbiased MMD^2 (Gretton et al. 2012, eq. 3).
inline double brute_mmd2(const Matrix& gram, const std::vector<Index>& x, const std::vector<Index>& y) {
  return gram_mean(gram, x, x, true) + gram_mean(gram, y, y, true) - 2.0 * gram_mean(gram, x, y);
}

/// The fraction of all ways to split the rows of x and y whose MMD^2 reaches that of the given split.
inline double enumerated_p_value(const Matrix& gram, const std::vector<Index>& x,
                                 const std::vector<Index>& y) {
  const double observed = brute_mmd2(gram, x, y);
  double reached = 0.0;
  double splits = 0.0;
  for (unsigned bits = 0; bits < 1U << (x.size() + y.size()); ++bits) {
    if (std::popcount(bits) != std::ssize(x)) continue;
    std::vector<Index> sides[2];
    for (std::size_t i = 0; i < x.size() + y.size(); ++i)
      sides[bits >> i & 1].push_back(i < x.size() ? x[i] : y[i - x.size()]);
    reached += brute_mmd2(gram, sides[1], sides[0]) >= observed - mean_rounding ? 1.0 : 0.0;
    splits += 1.0;
  }
  return reached / splits;
}

/// The median distance between the values of one feature, all of which differ.
inline double median_distance(MatrixView column) {
  std::vector<double> distances;
  for (Index i = 0; i < column.rows; ++i) {
    for (Index j = 0; j < i; ++j) distances.push_back(std::abs(column(i, 0) - column(j, 0)));
  }
  std::sort(distances.begin(), distances.end());
  return 0.5 * (distances[(distances.size() - 1) / 2] + distances[distances.size() / 2]);
}

}  // namespace mmdkit

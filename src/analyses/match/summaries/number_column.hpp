#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernel/sums/line_sums.hpp"
#include "mmdkit/match.hpp"

namespace mmdkit::matching {

/// The rows of one table in the order in which a seeded shuffle of both tables' rows meets them. The first
/// thousand values that a pair of columns has in that shuffle are a sample that is blind to the tables.
struct RowDraws {
  std::vector<Index> rows;
  /// The place of each of those rows in the shuffle, ascending.
  std::vector<Index> places;
};

std::array<RowDraws, 2> draw_rows(Index rows_a, Index rows_b, std::uint64_t seed);

/// The values of a column of numbers or dates, made ready for comparing.
class NumberColumn {
 public:
  NumberColumn() = default;
  /// Rearranges the cells, which must outlive it. Without `draws` there is no median bandwidth.
  NumberColumn(std::span<double> cells, const RowDraws* draws);

  [[nodiscard]] const Extent& extent() const { return extent_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }
  /// The percentiles 0, 1, ..., 100, estimated from up to 1,000 evenly spaced values.
  [[nodiscard]] std::vector<double> percentiles() const;

  /// Changes the values to (x - centre) / scale and returns those two: the mean and standard deviation, with
  /// far outliers drawn in.
  std::pair<double, double> standardise();

  /// The column as a few weighted points, as line_summary.hpp describes. It may sort the values.
  PointSet summarise(double width);

  friend double pair_median(const NumberColumn& a, const NumberColumn& b);

 private:
  struct Drawn {
    double value = 0.0;
    Index place = 0;
  };

  void sort();

  std::span<double> values_;
  Extent extent_;
  bool sorted_ = false;
  /// The first thousand values in the shuffle, sorted by value, and their places in it, ascending.
  std::vector<Drawn> sample_;
  std::vector<Index> places_;
};

/// Below this bandwidth, an interval of the line has no room for its nodes.
inline constexpr double least_bandwidth = 1e-300;

/// The median of the non-zero distances within a blind sample of the pooled values, or 1 if all are equal.
double pair_median(const NumberColumn& a, const NumberColumn& b);

}  // namespace mmdkit::matching

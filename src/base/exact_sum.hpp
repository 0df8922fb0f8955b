#pragma once

#include <array>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// The sum in extended precision. It has the same bits wherever the same values come in the same order.
inline double total(std::span<const double> values) {
  return static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L));
}

/// A sum whose bits do not depend on the order or grouping of its terms.
///
/// Each term is cut into 40-bit digits on a fixed grid of exponents, and digits are added as integers.
/// The three highest places that any term reached are kept, so at least 80 bits below the largest term
/// count. There is room for 2^24 terms: add the sums of fixed blocks, not single values of a large
/// table. A term that is not finite makes the sum NaN.
class ExactSum {
 public:
  void add(double term);
  void merge(const ExactSum& other);
  [[nodiscard]] double value() const;

  auto fields() { return std::tie(top_, digits_); }

 private:
  friend class ExactSums;
  static constexpr int places = 3;
  static constexpr Index lowest_top = -25;

  Index top_ = lowest_top;
  std::array<std::int64_t, places> digits_{};
};

/// Many exact sums that have their places in common, set by the largest term of any of them. That makes them
/// several times faster, and suits sums of one kind, such as those of a tile's rows. There is room for 2^62
/// terms in each.
class ExactSums {
 public:
  explicit ExactSums(Index size = 0) : digits_(size * ExactSum::places) {}

  [[nodiscard]] Index size() const { return std::ssize(digits_) / ExactSum::places; }
  /// Adds terms[i] to sum first + i.
  void add(std::span<const double> terms, Index first = 0);
  void merge(const ExactSums& other);
  [[nodiscard]] std::vector<double> values() const;

  static constexpr Index bytes_per_sum = ExactSum::places * sizeof(std::int64_t);

  auto fields() { return std::tie(top_, load_, digits_, carries_); }

 private:
  void raise_to(Index top);
  void add_load(Index terms);

  Index top_ = ExactSum::lowest_top;
  Index load_ = 0;                     ///< No digit is larger than this many terms' digits.
  std::vector<std::int64_t> digits_;   ///< All the highest digits, then all the middle ones, then the lowest.
  std::vector<std::int64_t> carries_;  ///< Multiples of 2^40 taken out of the digits. Empty until needed.
};

}  // namespace mmdkit

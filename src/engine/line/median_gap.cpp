#include "engine/line/line_median.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

// With x ascending, the gaps x[j] - x[i] grow with j along each antidiagonal i + j = k. The gaps up to a
// limit are thus cut off by a contour, which moves by at most one place from one antidiagonal to the next.
// Tracing it counts them without listing them, and two contours enclose the gaps between their limits.

namespace mmdkit {
namespace {

constexpr Index few_enough_to_list = 400;

struct Contour {
  double limit = 0.0;
  /// The number of gaps up to the limit.
  Index count = 0;
  /// On antidiagonal k, the first j > i whose gap is above the limit.
  std::array<std::uint16_t, 2 * median_gap_capacity> beyond;
};

class GapSearch {
 public:
  GapSearch(std::span<const double> first, std::span<const double> second)
      : size_(std::ssize(first) + std::ssize(second)), diagonals_(2 * size_ - 2) {
    *std::ranges::merge(first, second, x_.begin()).out = HUGE_VAL;
  }

  double median() {
    if (size_ < 2 || x_[0] == x_[size_ - 1]) return 0.0;
    // The outermost contours are known by their counts, and are traced only if no probe replaces them.
    const double widest = x_[size_ - 1] - x_[0];
    low_->count = zero_gaps();
    high_->limit = widest;
    high_->count = size_ * (size_ - 1) / 2;
    const Index positive = high_->count - low_->count;
    rank_ = low_->count + (positive + 1) / 2;
    narrow_by_secants();
    if (low_->limit == 0.0) trace(0.0, *low_);
    if (high_->limit == widest) trace(widest, *high_);
    const auto [lower, upper] = select();
    return positive % 2 == 1 ? lower : 0.5 * (lower + upper);
  }

 private:
  [[nodiscard]] double gap(Index k, Index j) const { return x_[j] - x_[k - j]; }
  [[nodiscard]] Index end_of(Index k) const { return std::min(k + 1, size_); }
  [[nodiscard]] Index enclosed() const { return high_->count - low_->count; }

  [[nodiscard]] Index first_beyond(Index k, double limit) const {
    Index j = k / 2;
    for (Index span = end_of(k) - j; span > 1; span -= span / 2)
      j += gap(k, j + span / 2) <= limit ? span / 2 : 0;
    return j + 1;
  }

  void trace(double limit, Contour& contour) const {
    // Each step waits for the one before it, so several stretches of the contour are traced side by side.
    constexpr Index stretches = 8;
    const Index length = diagonals_ / stretches;
    std::array<Index, stretches> at{};
    for (Index s = 0; s < stretches; ++s) at[s] = first_beyond(s * length, limit);
    Index sum = 0;
    const auto step = [&](Index k, Index& j) {
      contour.beyond[k] = static_cast<std::uint16_t>(j);
      sum += j;
      j += gap(k + 1, j) <= limit;
    };
    for (Index k = 0; k < length; ++k) {
#pragma GCC unroll 8
      for (Index s = 0; s < stretches; ++s) step(s * length + k, at[s]);
    }
    for (Index k = stretches * length; k < diagonals_; ++k) step(k, at.back());
    contour.limit = limit;
    contour.count = sum - size_ * (size_ - 1);  // Each antidiagonal starts at j = k / 2 + 1.
  }

  [[nodiscard]] Index zero_gaps() const {
    Index count = 0;
    for (Index i = 1, equal_before = 0; i < size_; ++i) {
      equal_before = (equal_before + 1) * static_cast<Index>(x_[i] == x_[i - 1]);
      count += equal_before;
    }
    return count;
  }

  /// Moves one of the two contours that enclose the median to the limit. Returns the count there.
  Index probe(double limit) {
    trace(limit, *spare_);
    const Index count = spare_->count;
    std::swap(spare_, count < rank_ ? low_ : high_);
    return count;
  }

  /// The count is nearly linear in the limit unless values are tied, so about four probes suffice.
  void narrow_by_secants() {
    constexpr Index overshoot = few_enough_to_list / 6;
    double last_limit = 0.0;
    Index last_count = low_->count;
    double limit = 0.7 * (x_[size_ * 3 / 4] - x_[size_ / 4]);  // This is the median gap of a normal sample.
    for (int round = 0; round < 6 && enclosed() > few_enough_to_list; ++round) {
      if (!(limit > low_->limit && limit < high_->limit)) return;
      const Index count = probe(limit);
      if (count == last_count) return;
      const Index aim = rank_ + (rank_ - low_->count > high_->count - rank_ ? -overshoot : overshoot);
      const double slope = (limit - last_limit) / static_cast<double>(count - last_count);
      last_limit = limit;
      last_count = count;
      limit += slope * static_cast<double>(aim - count);
    }
  }

  /// Every stride-th of the enclosed gaps.
  std::span<double> list_enclosed(Index stride) {
    Index count = 0;
    Index skip = stride / 2;
    for (Index k = 0; k < diagonals_; ++k) {
      Index j = low_->beyond[k] + skip;
      for (; j < high_->beyond[k]; j += stride) listed_[count++] = gap(k, j);
      skip = j - high_->beyond[k];
    }
    return std::span(listed_).first(count);
  }

  [[nodiscard]] double smallest_beyond(const Contour& contour) const {
    double smallest = HUGE_VAL;
    for (Index k = 0; k < diagonals_; ++k) {
      if (contour.beyond[k] < end_of(k)) smallest = std::min(smallest, gap(k, contour.beyond[k]));
    }
    return smallest;
  }

  /// The gaps of rank `rank_` and the next. Pivots drawn from the gaps themselves cope with any ties or
  /// scales.
  std::pair<double, double> select() {
    while (enclosed() > few_enough_to_list) {
      const std::span<double> sample = list_enclosed(enclosed() / 32);
      const auto pivot = sample.begin() + std::ssize(sample) * (rank_ - 1 - low_->count) / enclosed();
      std::nth_element(sample.begin(), pivot, sample.end());
      if (probe(*pivot) >= rank_ && probe(std::nextafter(*pivot, 0.0)) < rank_)
        return {*pivot, high_->count > rank_ ? *pivot : smallest_beyond(*high_)};
    }
    const std::span<double> gaps = list_enclosed(1);
    const auto lower = gaps.begin() + (rank_ - 1 - low_->count);
    std::nth_element(gaps.begin(), lower, gaps.end());
    return {*lower,
            high_->count > rank_ ? *std::min_element(lower + 1, gaps.end()) : smallest_beyond(*high_)};
  }

  Index size_;
  Index diagonals_;
  /// The rank of the lower middle gap, counting from 1 and including the zero gaps.
  Index rank_ = 0;
  std::array<double, median_gap_capacity + 1> x_;
  std::array<double, few_enough_to_list> listed_;
  std::array<Contour, 3> contours_;
  Contour* low_ = &contours_[0];
  Contour* high_ = &contours_[1];
  Contour* spare_ = &contours_[2];
};

}  // namespace

double median_gap(std::span<const double> first, std::span<const double> second) {
  assert(std::ssize(first) + std::ssize(second) <= median_gap_capacity);
  return GapSearch(first, second).median();
}

}  // namespace mmdkit

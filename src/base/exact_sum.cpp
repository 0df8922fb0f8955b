#include "base/exact_sum.hpp"

#include <bit>
#include <cassert>
#include <cmath>
#include <utility>

// Every tile's sums pass through two loops here. They round nothing, so both clones give the same bits.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define MMDKIT_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default")]]
#else
#define MMDKIT_ALSO_FOR_AVX2
#endif

namespace mmdkit {
namespace {

constexpr int digit_bits = 40;
constexpr Index places = 3;
constexpr Index not_finite = 1000;

using Digits = std::span<std::int64_t>;

/// The lowest place p for which every |term| is under 2^(40 p + 39), so that all higher digits are zero.
[[gnu::always_inline]] inline Index place_of_largest(std::span<const double> terms, Index at_least) {
  std::int32_t high_word = 0;
  for (const double term : terms) {
    high_word = std::max(high_word, static_cast<std::int32_t>(std::bit_cast<std::uint64_t>(term) << 1 >> 33));
  }
  const int biased_exponent = high_word >> 20;
  if (biased_exponent == 0x7ff) return not_finite;
  constexpr int places_below_zero = 26;
  return std::max<Index>(
      at_least, (biased_exponent - 1022 + places_below_zero * digit_bits) / digit_bits - places_below_zero);
}

/// Moves digits down by some places, and forgets those that fall off the bottom.
void shift_down(Digits digits, Index by_places) {
  if (by_places == 0) return;
  const Index shift = std::min(by_places, places) * (std::ssize(digits) / places);
  std::copy_backward(digits.begin(), digits.end() - shift, digits.end());
  std::fill_n(digits.begin(), shift, 0);
}

[[gnu::always_inline]] inline void add_terms(Index top, Digits digits, std::span<const double> terms,
                                             Index first) {
  if (top == not_finite) return;
  // Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits.
  constexpr double rounder = 0x1.8p52;
  const double scale = std::bit_cast<double>((1023 - digit_bits * top) << 52);
  const Index size = std::ssize(digits) / places;
  const Index count = std::ssize(terms);
  std::int64_t* const highest = digits.data() + first;
  for (Index i = 0; i < count; ++i) {
    double rest = terms[i] * scale;
    for (Index place = 0; place < places; ++place) {
      const double rounded = rest + rounder;
      highest[place * size + i] +=
          std::bit_cast<std::int64_t>(rounded) - std::bit_cast<std::int64_t>(rounder);
      rest = (rest - (rounded - rounder)) * 0x1p40;
    }
  }
}

MMDKIT_ALSO_FOR_AVX2 Index place_of_list(std::span<const double> terms, Index at_least) {
  return place_of_largest(terms, at_least);
}

/// Skips the runs of zeros that a triangular matrix has.
MMDKIT_ALSO_FOR_AVX2 void add_list(Index top, Digits digits, std::span<const double> terms, Index first) {
  constexpr Index run = 48;
  for (Index start = 0; start < std::ssize(terms); start += run) {
    const std::span<const double> part = terms.subspan(start, std::min(run, std::ssize(terms) - start));
    std::uint64_t bits = 0;
    for (const double term : part) bits |= std::bit_cast<std::uint64_t>(term);
    if (bits != 0) add_terms(top, digits, part, first + start);
  }
}

void add_shifted(Digits digits, std::span<const std::int64_t> other, Index by_places) {
  assert(digits.size() == other.size());
  const Index shift = std::min(by_places, places) * (std::ssize(digits) / places);
  for (Index i = shift; i < std::ssize(digits); ++i) digits[i] += other[i - shift];
}

long double unit_of_lowest(Index top) {
  return top == not_finite ? not_a_number : std::ldexp(1.0L, static_cast<int>(digit_bits * (top - 2)));
}

double to_double(long double unit, long double high, long double middle, long double low) {
  return static_cast<double>(((high * 0x1p40L + middle) * 0x1p40L + low) * unit);
}

}  // namespace

void ExactSum::add(double term) {
  const Index top = place_of_largest({&term, 1}, top_);
  shift_down(digits_, top - std::exchange(top_, top));
  add_terms(top_, digits_, {&term, 1}, 0);
}

void ExactSum::merge(const ExactSum& other) {
  const Index top = std::max(top_, other.top_);
  shift_down(digits_, top - std::exchange(top_, top));
  add_shifted(digits_, other.digits_, top_ - other.top_);
}

double ExactSum::value() const { return to_double(unit_of_lowest(top_), digits_[0], digits_[1], digits_[2]); }

void ExactSums::raise_to(Index top) {
  shift_down(digits_, top - top_);
  shift_down(carries_, top - top_);
  top_ = top;
}

void ExactSums::add_load(Index terms) {
  load_ += terms;
  if (load_ < Index{1} << 22) return;
  // Carries stay in their own place. Passing them up would make the forgetting of low places depend on order.
  carries_.resize(digits_.size());
  for (std::size_t i = 0; i < digits_.size(); ++i) {
    carries_[i] += digits_[i] >> digit_bits;
    digits_[i] &= (std::int64_t{1} << digit_bits) - 1;
  }
  load_ = 2;
}

void ExactSums::add(std::span<const double> terms, Index first) {
  assert(first + std::ssize(terms) <= size());
  raise_to(place_of_list(terms, top_));
  add_list(top_, digits_, terms, first);
  add_load(1);
}

void ExactSums::merge(const ExactSums& other) {
  raise_to(std::max(top_, other.top_));
  add_shifted(digits_, other.digits_, top_ - other.top_);
  if (!other.carries_.empty()) {
    carries_.resize(digits_.size());
    add_shifted(carries_, other.carries_, top_ - other.top_);
  }
  add_load(other.load_);
}

std::vector<double> ExactSums::values() const {
  const auto place = [&](Index at) { return (carries_.empty() ? 0 : carries_[at]) * 0x1p40L + digits_[at]; };
  const Index count = size();
  const long double unit = unit_of_lowest(top_);
  std::vector<double> sums(count);
  for (Index i = 0; i < count; ++i)
    sums[i] = to_double(unit, place(i), place(count + i), place(2 * count + i));
  return sums;
}

}  // namespace mmdkit

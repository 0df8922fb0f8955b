#include "base/exact_sum.hpp"

#include <bit>
#include <cassert>
#include <cmath>

namespace mmdkit {
namespace {

constexpr int digit_bits = 40;
constexpr Index places = 3;
constexpr Index not_finite = 1000;

using Digits = std::span<std::int64_t>;

/// The lowest place p for which every |term| is under 2^(40 p + 39), so that all higher digits are zero.
Index place_of_largest(std::span<const double> terms, Index at_least) {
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

/// Moves the kept places up to `new_top`, and forgets the digits that fall off the bottom.
void raise(Index& top, Digits digits, Index new_top) {
  if (new_top <= top) return;
  const Index shift = std::min(new_top - top, places) * (std::ssize(digits) / places);
  std::copy_backward(digits.begin(), digits.end() - shift, digits.end());
  std::fill_n(digits.begin(), shift, 0);
  top = new_top;
}

void add_terms(Index& top, Digits digits, std::span<const double> terms, Index first) {
  raise(top, digits, place_of_largest(terms, top));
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

void merge_digits(Index& top, Digits digits, Index other_top, std::span<const std::int64_t> other) {
  assert(digits.size() == other.size());
  raise(top, digits, other_top);
  const Index shift = std::min(top - other_top, places) * (std::ssize(digits) / places);
  for (Index i = shift; i < std::ssize(digits); ++i) digits[i] += other[i - shift];
}

double to_double(Index top, std::int64_t high, std::int64_t middle, std::int64_t low) {
  if (top == not_finite) return not_a_number;
  const long double whole = (high * 0x1p40L + middle) * 0x1p40L + low;
  return static_cast<double>(std::ldexp(whole, static_cast<int>(digit_bits * (top - 2))));
}

}  // namespace

void ExactSum::add(double term) { add_terms(top_, digits_, {&term, 1}, 0); }

void ExactSum::merge(const ExactSum& other) { merge_digits(top_, digits_, other.top_, other.digits_); }

double ExactSum::value() const { return to_double(top_, digits_[0], digits_[1], digits_[2]); }

void ExactSums::add(std::span<const double> terms, Index first) {
  assert(first + std::ssize(terms) <= size());
  add_terms(top_, digits_, terms, first);
}

void ExactSums::merge(const ExactSums& other) { merge_digits(top_, digits_, other.top_, other.digits_); }

std::vector<double> ExactSums::values() const {
  const Index count = size();
  std::vector<double> sums(count);
  for (Index i = 0; i < count; ++i)
    sums[i] = to_double(top_, digits_[i], digits_[count + i], digits_[2 * count + i]);
  return sums;
}

}  // namespace mmdkit

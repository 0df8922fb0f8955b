#pragma once

#include <functional>

#include "inference/labelings.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Some of a rank's words of 64 bits, under some labelings. Words are counted from the first of all rows.
struct DealtBits {
  Range numbers;
  Range words;
  const std::uint64_t* data = nullptr;
  Index stride = 0;

  [[nodiscard]] std::uint64_t at(Index number, Index word) const {
    return data[(number - numbers.begin) * stride + word - words.begin];
  }
};

/// The words that hold these bits.
inline Range words_of(Range bits) {
  return bits.empty() ? Range() : Range{bits.begin / 64, divide_up(bits.end, 64)};
}

/// Collective. Each of the labelings is drawn whole by one thread of one rank, and every rank is sent the
/// words of its own `bits`. `keep` takes those on any thread; calls at one time have different words.
void deal_labelings(const Context& context, Range numbers, Range bits,
                    const std::function<LabelBits(Index number)>& draw,
                    const std::function<void(const DealtBits&)>& keep);

/// Collective. The memory for that, for so many labelings of so many bits.
Index dealing_bytes(const Context& context, Index labelings, Index all_bits);

}  // namespace mmdkit

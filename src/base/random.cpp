#include "base/random.hpp"

#include <Random123/philox.h>

#include <cmath>
#include <numbers>
#include <set>

#include "base/bytes.hpp"

namespace mmdkit {

Stream::Stream(std::uint64_t seed, std::string_view purpose, std::uint64_t item, std::uint64_t subitem)
    : key_{seed, checksum(std::as_bytes(std::span(purpose)))}, counter_{0, item, subitem, 0} {}

void Stream::refill() {
  const auto block =
      r123::Philox4x64()({{counter_[0], counter_[1], counter_[2], counter_[3]}}, {{key_[0], key_[1]}});
  std::copy(block.begin(), block.end(), block_.begin());
  ++counter_[0];
  used_ = 0;
}

Index Stream::below(Index count) {
  // Lemire's method: the high word of a product, redrawn in the few cases that would bias it.
  __extension__ using Wide = unsigned __int128;
  const auto bound = static_cast<std::uint64_t>(count);
  while (true) {
    const Wide product = Wide{bits()} * bound;
    const auto low = static_cast<std::uint64_t>(product);
    if (low >= bound || low >= -bound % bound) return static_cast<Index>(product >> 64);
  }
}

double Stream::uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

double Stream::normal() {
  const double radius = std::sqrt(-2.0 * std::log(uniform()));
  return radius * std::cos(2.0 * std::numbers::pi * uniform());
}

std::vector<Index> Stream::choose(Index population, Index count) {
  if (count >= population) return indices({0, population});
  // Floyd's algorithm, whose cost does not grow with the population.
  std::set<Index> chosen;
  for (Index last = population - count; last < population; ++last) {
    if (!chosen.insert(below(last + 1)).second) chosen.insert(last);
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace mmdkit

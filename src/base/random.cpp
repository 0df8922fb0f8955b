#include "base/random.hpp"

#include <cmath>
#include <numbers>
#include <set>

#include "base/bytes.hpp"

namespace mmdkit {
namespace {

__extension__ using Wide = unsigned __int128;

/// Philox 4x64-10 (Salmon et al. 2011). It is written out because conda-forge has no package of it.
std::array<std::uint64_t, 4> philox(std::array<std::uint64_t, 4> words, std::array<std::uint64_t, 2> key) {
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const Wide first = Wide{0xD2E7470EE14C6C93} * words[0];
    const Wide second = Wide{0xCA5A826395121157} * words[2];
    words = {static_cast<std::uint64_t>(second >> 64) ^ words[1] ^ key[0], static_cast<std::uint64_t>(second),
             static_cast<std::uint64_t>(first >> 64) ^ words[3] ^ key[1], static_cast<std::uint64_t>(first)};
    key = {key[0] + 0x9E3779B97F4A7C15, key[1] + 0xBB67AE8584CAA73B};
  }
  return words;
}

}  // namespace

Stream::Stream(std::uint64_t seed, std::string_view purpose, std::uint64_t item, std::uint64_t subitem)
    : key_{seed, checksum(std::as_bytes(std::span(purpose)))}, counter_{0, item, subitem, 0} {}

void Stream::refill() {
  block_ = philox(counter_, key_);
  ++counter_[0];
  used_ = 0;
}

Index Stream::below(Index count) {
  // Lemire's method: the high word of a product, redrawn in the few cases that would bias it.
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

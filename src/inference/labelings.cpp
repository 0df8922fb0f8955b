#include "inference/labelings.hpp"

#include <bit>

#include "base/random.hpp"

namespace mmdkit {
namespace {

/// More than anyone can permute, and small enough to multiply by a number of units.
constexpr Index countless = Index{1} << 31;

Index binomial(Index n, Index k) {
  if (k > n) return 0;
  Index ways = 1;
  for (Index i = 1; i <= std::min(k, n - k) && ways < countless; ++i) ways = ways * (n - i + 1) / i;
  return std::min(ways, countless);
}

Index ways_of(const Design::Block& block) { return binomial(std::ssize(block.units), block.in_x); }

/// The subset that stands at `rank` in lexicographic order.
void set_enumerated(const Design::Block& block, Index rank, LabelBits& labels) {
  for (Index i = 0, left = block.in_x; left > 0; ++i) {
    const Index with_this_unit = binomial(std::ssize(block.units) - i - 1, left - 1);
    if (rank < with_this_unit) {
      labels.flip(block.units[i]);
      --left;
    } else {
      rank -= with_this_unit;
    }
  }
}

/// A uniform choice of `chosen` among `size` positions. Independent bits of about the right density come 64
/// at a time, and random positions are then flipped until the count is right. Both steps treat all positions
/// alike, so every subset is equally likely, for a small part of the cost of a shuffle.
LabelBits random_subset(Index size, Index chosen, Stream& random) {
  const Index minority = std::min(chosen, size - chosen);
  const auto density = static_cast<unsigned>(minority * 256 / size);
  LabelBits bits(size);
  const std::span<std::uint64_t> words = bits.words();
  const std::uint64_t last_word_mask = ~std::uint64_t{0} >> (-size & 63);
  for (std::uint64_t& word : words) {
    for (int digit = std::countr_zero(density); digit < 8; ++digit) {
      word = (density >> digit & 1) != 0 ? word | random.bits() : word & random.bits();
    }
  }
  words.back() &= last_word_mask;
  Index excess = -minority;
  for (const std::uint64_t word : words) excess += std::popcount(word);
  while (excess != 0) {
    const Index position = random.below(size);
    if (bits[position] != (excess > 0)) continue;
    bits.flip(position);
    excess += excess > 0 ? -1 : 1;
  }
  if (minority != chosen) {
    for (std::uint64_t& word : words) word = ~word;
    words.back() &= last_word_mask;
  }
  return bits;
}

}  // namespace

Labelings::Labelings(const Design& design, Index permutations, std::uint64_t seed, Index stop_after,
                     Index in_pilot)
    : DrawPlan(random(permutations, stop_after)), design_(design), seed_(seed) {
  if (count > 0) pilot = in_pilot;
  Index possible = 1;
  for (const Design::Block& block : design.blocks())
    possible = std::min(countless, possible * ways_of(block));
  if (possible > count) return;

  // The observed labeling's mirror image ties with it, if it is among them.
  const auto balanced = [&](const Design::Block& block) {
    return 2 * block.in_x == std::ssize(block.units) || (design.has_strata() && ways_of(block) == 1);
  };
  static_cast<DrawPlan&>(*this) = {possible, true, std::ranges::all_of(design.blocks(), balanced)};
}

LabelBits Labelings::marked_rows(Index number) const {
  LabelBits units = draw(number);
  if (!design_.marks_x()) {
    for (std::uint64_t& word : units.words()) word = ~word;
  }
  if (!design_.has_subjects()) return units;
  LabelBits rows(design_.rows());
  for (Index row = 0; row < design_.rows(); ++row)
    rows.words()[row / 64] |= static_cast<std::uint64_t>(units[design_.unit_of(row)]) << (row % 64);
  return rows;
}

void Labelings::keep_first(Index bytes) {
  constexpr Index most_bytes = Index{4} << 20;
  const Index words = divide_up(design_.units(), 64);
  const Index kept = std::clamp<Index>(std::min(bytes, most_bytes) / (8 * words), 0, count + pilot);
  kept_.reserve(kept * words);
  for (Index number = std::ssize(kept_) / words; number < kept; ++number)
    std::ranges::copy(draw(number).words(), std::back_inserter(kept_));
}

LabelBits Labelings::draw(Index number) const {
  LabelBits labels(design_.units());
  if (const Index words = std::ssize(labels.words()); number * words < std::ssize(kept_)) {
    std::copy_n(&kept_[number * words], words, labels.words().begin());
    return labels;
  }
  if (exact || number == 0) {
    for (const Design::Block& block : design_.blocks()) {
      if (number == 0) {
        for (Index i = 0; i < block.in_x; ++i) labels.flip(block.units[i]);
      } else {
        set_enumerated(block, number % ways_of(block), labels);
        number /= ways_of(block);
      }
    }
    return labels;
  }
  Stream stream(seed_, number > pilot ? "labelings" : "pilot", number > pilot ? number - pilot : number);
  if (design_.blocks().size() == 1) return random_subset(design_.units(), design_.m_units(), stream);
  for (const Design::Block& block : design_.blocks()) {
    if (block.units.size() == 2 && block.in_x == 1) {
      labels.flip(block.units[stream.bits() & 1]);
      continue;
    }
    LabelBits chosen = random_subset(std::ssize(block.units), block.in_x, stream);
    for (Index word = 0; word < std::ssize(chosen.words()); ++word) {
      for (std::uint64_t left = chosen.words()[word]; left != 0; left &= left - 1)
        labels.flip(block.units[64 * word + std::countr_zero(left)]);
    }
  }
  return labels;
}

}  // namespace mmdkit

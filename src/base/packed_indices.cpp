#include "base/packed_indices.hpp"

#include <bit>

namespace mmdkit {
namespace {

Index on_line(Index k, Index rise) { return k * rise >> 8; }

/// The least of the items' heights above a line through the origin, and one more than the greatest.
Range heights_above(std::span<const Index> items, Index rise) {
  Range heights{items[0], items[0] + 1};
  for (Index k = 1; k < std::ssize(items); ++k) {
    const Index height = items[k] - on_line(k, rise);
    heights = {std::min(heights.begin, height), std::max(heights.end, height + 1)};
  }
  return heights;
}

}  // namespace

Index PackedIndices::Store::unpack(Index i) const {
  const Block& block = blocks[static_cast<std::size_t>(i) / block_items];
  const Index k = i & (block_items - 1);
  const std::uint64_t bit = k * block.width;
  const std::uint64_t* const pair = &words[block.first_word + bit / 64];
  const std::uint64_t bits = pair[0] >> bit % 64 | pair[1] << 1 << (63 - bit % 64);
  return block.base + on_line(k, block.rise) +
         static_cast<Index>(bits & ((std::uint64_t{1} << block.width) - 1));
}

void PackedIndices::Store::pack_tail() {
  if (words.empty()) words.resize(2);
  for (Index first = 0; first < std::ssize(tail); first += block_items) {
    const auto items = std::span(tail).subspan(first, block_items);
    const Index chord = (items.back() - items.front()) * block_items / (block_items - 1);
    const Range level = heights_above(items, 0);
    const Range sloped = chord == 0 ? level : heights_above(items, chord);
    const bool slopes = sloped.size() < level.size();
    const Range heights = slopes ? sloped : level;
    const std::uint64_t width = std::bit_width(static_cast<std::uint64_t>(heights.size() - 1));
    blocks.push_back({heights.begin, slopes ? chord : 0, words.size() - 2, width});

    words.resize(words.size() + width * block_items / 64);
    for (Index k = 0; width > 0 && k < block_items; ++k) {
      const auto bits = static_cast<std::uint64_t>(items[k] - on_line(k, blocks.back().rise) - heights.begin);
      const std::uint64_t bit = k * width;
      std::uint64_t* const pair = &words[blocks.back().first_word + bit / 64];
      pair[0] |= bits << bit % 64;
      pair[1] |= bits >> 1 >> (63 - bit % 64);
    }
  }
  if (packed == 0) {
    packed = std::ssize(tail);
    tail = std::vector<Index>();
  } else {
    packed += std::ssize(tail);
    tail.clear();
  }
}

void PackedIndices::take_own_copy() { store_ = std::make_shared<Store>(store_ ? *store_ : Store()); }

std::vector<Index> PackedIndices::unpacked() const { return {begin(), end()}; }

Index PackedIndices::held_bytes() const {
  if (!store_) return 0;
  return static_cast<Index>(store_->blocks.size() * sizeof(Block) +
                            (store_->words.size() + store_->tail.size()) * sizeof(Index));
}

}  // namespace mmdkit

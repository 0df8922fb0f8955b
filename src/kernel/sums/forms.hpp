#pragma once

#include <cstdint>
#include <span>

#include "kernel/tile.hpp"

namespace mmdkit {

/// One bit for each row of a tile under each of `count` labelings. Row i under labelling b is bit i % 16 of
/// words[i / 16 * stride(count) + b].
struct TileLabels {
  const std::uint16_t* words = nullptr;
  Index count = 0;

  /// The distance between two rows of words, with room for the loops to read a little past the last
  /// labelling.
  static constexpr Index stride(Index count) { return round_up(count + 4, 32); }
  static constexpr Index size(Index side, Index count) { return side / 16 * stride(count); }
  [[nodiscard]] const std::uint16_t* word_row(Index word) const { return words + word * stride(count); }
};

/// forms[b] = sum_ij s_i K_ij t_j, with s and t the bits of the rows and columns under labelling b, and K
/// what kernel_values gave.
///
/// The bits are 0 or 1, so a table of the 64 subset sums of six rows replaces six multiply-adds by one load
/// and one add (the "Four Russians" method). `scratch` is for form_scratch_bytes.
void label_forms(const Tile& values, TileLabels rows, TileLabels columns, std::byte* scratch,
                 std::span<double> forms);

inline constexpr Index form_scratch_bytes = 176 << 10;

}  // namespace mmdkit

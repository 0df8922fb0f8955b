#pragma once

#include <functional>

#include "base/buffer.hpp"
#include "inference/labelings.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// The bits of a rank's own rows under a batch of labelings, as the vector loops read them: for each run of
/// 16 rows, one word for each labeling.
class LabelWords {
 public:
  static constexpr Index rows_per_word = 16;

  /// Collective. Each labeling is drawn whole by one thread of one rank, which sends every rank its part.
  /// `rows` start at a whole word. Each run of them gets `stride` words, and `room` rows get any at all;
  /// those to spare are 0.
  LabelWords(const Context& context, Range numbers, const std::function<LabelBits(Index number)>& draw,
             Range rows, Index room, Index stride);

  /// The words of the run that holds a row.
  [[nodiscard]] const std::uint16_t* of_row(Index row) const {
    return &words_[(row - first_row_) / rows_per_word * stride_];
  }
  [[nodiscard]] std::span<const std::byte> bytes() const { return std::as_bytes(words_.span()); }

  /// Collective. The memory that drawing and sending take, for so many labelings of so many rows in all.
  static Index dealing_bytes(const Context& context, Index labelings, Index all_rows);

 private:
  Index first_row_;
  Index stride_;
  Buffer<std::uint16_t> words_;
};

}  // namespace mmdkit

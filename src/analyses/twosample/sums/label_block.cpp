#include "analyses/twosample/sums/label_block.hpp"

#include <array>
#include <bit>

#include "inference/dealing.hpp"

namespace mmdkit {
namespace {

/// A bit for each row, from those of the units.
LabelBits by_row(const Design& design, LabelBits labels) {
  if (!design.has_subjects()) return labels;
  LabelBits rows(design.rows());
  for (Index row = 0; row < design.rows(); ++row)
    rows.words()[row / 64] |= static_cast<std::uint64_t>(labels[design.unit_of(row)]) << (row % 64);
  return rows;
}

/// The sums of all subsets of eight values; there may be fewer.
std::array<double, 256> subset_sums(std::span<const double> values, Index first) {
  std::array<double, 256> sums{};
  for (unsigned subset = 1; subset < sums.size(); ++subset) {
    const Index row = first + std::countr_zero(subset);
    sums[subset] = sums[subset & (subset - 1)] + (row < std::ssize(values) ? values[row] : 0.0);
  }
  return sums;
}

}  // namespace

LabelBlock::LabelBlock(const Context& context, const Grid& grid, const Design& design,
                       const Labelings& labelings)
    : grid_(grid), own_(grid.block_of(context.comm.rank(), context.comm.size())), count_(labelings.count()) {
  const Index stride = TileLabels::stride(count_);
  if (count_ == 0) return;
  // Words of 16 rows here, and of 64 in a deal.
  const Range own_words{own_.begin * grid.side() / 16, own_.end * grid.side() / 16};
  const std::uint16_t flip = design.marks_x() ? 0 : 0xffff;
  context.comm.all_or_none([&] {
    if (own_.empty()) return;
    words_ = Buffer<std::uint16_t>(own_words.size() * stride);
    std::ranges::fill(words_.span(), 0);
  });
  const auto keep = [&](const DealtBits& bits) {
    const Range words = intersect({4 * bits.words.begin, 4 * bits.words.end}, own_words);
    for (Index word = words.begin; word < words.end; ++word) {
      std::uint16_t* const out = &words_[(word - own_words.begin) * stride];
      for (Index number = bits.numbers.begin; number < bits.numbers.end; ++number)
        out[number] = flip ^ static_cast<std::uint16_t>(bits.at(number, word / 4) >> (word % 4 * 16));
    }
  };
  const auto draw = [&](Index number) { return by_row(design, labelings.draw(number)); };
  deal_labelings(context, {0, count_}, grid.rows_of(own_), draw, keep);
}

std::vector<double> LabelBlock::marked_sums(const Communicator& comm, std::span<const double> values,
                                            Index first_row) const {
  ExactSums totals(count_);
  std::vector<double> sums(count_);
  for (Index tile = 0; tile < own_.size(); ++tile) {
    const TileLabels bits = labels(&cargo()[tile * bytes_per_tile(grid_, count_)]);
    const Range rows = grid_.rows_of(own_.begin + tile);
    std::fill(sums.begin(), sums.end(), 0.0);
    for (Index word = 0; word < divide_up(rows.size(), 16); ++word) {
      const auto low = subset_sums(values, rows.begin - first_row + 16 * word);
      const auto high = subset_sums(values, rows.begin - first_row + 16 * word + 8);
      const std::uint16_t* const words = bits.word_row(word);
      for (Index b = 0; b < count_; ++b) sums[b] += low[words[b] & 0xff] + high[words[b] >> 8];
    }
    totals.add(sums);
  }
  comm.sum(totals);
  return totals.values();
}

}  // namespace mmdkit

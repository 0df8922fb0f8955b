#include "analyses/twosample/sums/label_block.hpp"

#include <array>
#include <bit>

#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// Labelings whose words share a cache line, and so go to one thread.
constexpr Index labelings_per_task = 32;

/// The bits of 16 rows, from a multiple of 16. Those past the last row are never used.
std::uint16_t word_at(const Design& design, LabelBits& labels, Index first_row) {
  if (first_row >= design.rows()) return 0;
  if (!design.has_subjects())
    return static_cast<std::uint16_t>(labels.words()[first_row / 64] >> (first_row % 64));
  std::uint16_t word = 0;
  for (Index row = first_row; row < std::min(first_row + 16, design.rows()); ++row) {
    if (labels[design.unit_of(row)]) word |= 1 << (row - first_row);
  }
  return word;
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
  const Index word_rows = own_.size() * grid.side() / 16;
  const std::uint16_t flip = design.marks_x() ? 0 : 0xffff;
  // Every rank draws whole labelings and keeps its own rows. That costs less than sending them would.
  const auto fill = [&](Index task, int /*thread*/) {
    const Range numbers =
        intersect({task * labelings_per_task, (task + 1) * labelings_per_task}, {0, count_});
    std::vector<LabelBits> drawn;
    for (Index number = numbers.begin; number < numbers.end; ++number)
      drawn.push_back(labelings.draw(number));
    for (Index word = 0; word < word_rows; ++word) {
      std::uint16_t* const out = &words_[word * stride + task * labelings_per_task];
      std::fill_n(out, labelings_per_task, 0);
      for (Index i = 0; i < numbers.size(); ++i)
        out[i] = flip ^ word_at(design, drawn[i], own_.begin * grid.side() + 16 * word);
    }
  };
  context.comm.all_or_none([&] {
    if (count_ == 0 || own_.empty()) return;
    words_ = Buffer<std::uint16_t>(word_rows * stride);
    parallel_for(context.threads, stride / labelings_per_task, fill);
  });
}

std::vector<double> LabelBlock::marked_sums(const Communicator& comm, std::span<const double> values) const {
  ExactSums totals(count_);
  std::vector<double> sums(count_);
  for (Index tile = 0; tile < own_.size(); ++tile) {
    const TileLabels bits = labels(&cargo()[tile * bytes_per_tile(grid_, count_)]);
    const Range rows = grid_.rows_of(own_.begin + tile);
    std::fill(sums.begin(), sums.end(), 0.0);
    for (Index word = 0; word < divide_up(rows.size(), 16); ++word) {
      const auto low = subset_sums(values, rows.begin + 16 * word);
      const auto high = subset_sums(values, rows.begin + 16 * word + 8);
      const std::uint16_t* const words = bits.word_row(word);
      for (Index b = 0; b < count_; ++b) sums[b] += low[words[b] & 0xff] + high[words[b] >> 8];
    }
    totals.add(sums);
  }
  comm.sum(totals);
  return totals.values();
}

}  // namespace mmdkit

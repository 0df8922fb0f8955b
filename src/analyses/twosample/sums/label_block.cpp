#include "analyses/twosample/sums/label_block.hpp"

#include <array>
#include <bit>

namespace mmdkit::twosample {
namespace {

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

LabelBlock::LabelBlock(const Context& context, const Grid& grid, const Labelings& labelings, Range numbers)
    : grid_(grid),
      own_(grid.block_of(context.comm.rank(), context.comm.size())),
      numbers_(numbers),
      words_(
          context, numbers, [&](Index number) { return labelings.marked_rows(number); }, grid.rows_of(own_),
          own_.size() * grid.side(), TileLabels::stride(numbers.size())) {}

std::vector<double> LabelBlock::marked_sums(const Communicator& comm, std::span<const double> values,
                                            Index first_row) const {
  ExactSums totals(numbers_.size());
  std::vector<double> sums(numbers_.size());
  for (Index tile = own_.begin; tile < own_.end; ++tile) {
    const Range rows = grid_.rows_of(tile);
    std::fill(sums.begin(), sums.end(), 0.0);
    for (Index row = rows.begin; row < rows.end; row += LabelWords::rows_per_word) {
      const auto low = subset_sums(values, row - first_row);
      const auto high = subset_sums(values, row - first_row + 8);
      const std::uint16_t* const words = words_.of_row(row);
      for (Index b = 0; b < numbers_.size(); ++b) sums[b] += low[words[b] & 0xff] + high[words[b] >> 8];
    }
    totals.add(sums);
  }
  comm.sum(totals);
  return totals.values();
}

}  // namespace mmdkit::twosample

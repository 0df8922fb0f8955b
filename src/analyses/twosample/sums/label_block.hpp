#pragma once

#include <span>
#include <vector>

#include "engine/grid.hpp"
#include "inference/dealing.hpp"
#include "kernel/sums/forms.hpp"

namespace mmdkit::twosample {

/// The marked rows of this rank under a batch of labelings, tile by tile, as the cargo of a pass.
class LabelBlock {
 public:
  /// Collective.
  LabelBlock(const Context& context, const Grid& grid, const Labelings& labelings, Range numbers);

  static Index bytes_per_tile(const Grid& grid, Index labelings) {
    return labelings == 0 ? 0 : TileLabels::size(grid.side(), labelings) * Index{sizeof(std::uint16_t)};
  }

  [[nodiscard]] Range numbers() const { return numbers_; }
  [[nodiscard]] std::span<const std::byte> cargo() const { return words_.bytes(); }

  /// Collective. For each labeling, the sum of the values of its marked rows. The values start at
  /// `first_row`, and cover at least this rank's rows.
  [[nodiscard]] std::vector<double> marked_sums(const Communicator& comm, std::span<const double> values,
                                                Index first_row = 0) const;

 private:
  Grid grid_;
  Range own_;
  Range numbers_;
  LabelWords words_;
};

}  // namespace mmdkit::twosample

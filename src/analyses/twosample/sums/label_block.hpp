#pragma once

#include <span>
#include <vector>

#include "engine/grid.hpp"
#include "inference/labelings.hpp"
#include "kernel/forms.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// The bits of this rank's rows under all labelings, tile by tile, as the cargo of a pass. A set bit means
/// the design's marked group.
class LabelBlock {
 public:
  /// Collective.
  LabelBlock(const Context& context, const Grid& grid, const Design& design, const Labelings& labelings);

  static Index bytes_per_tile(const Grid& grid, Index labelings) {
    return labelings == 0 ? 0 : TileLabels::size(grid.side(), labelings) * Index{sizeof(std::uint16_t)};
  }
  [[nodiscard]] std::span<const std::byte> cargo() const { return std::as_bytes(words_.span()); }
  [[nodiscard]] TileLabels labels(const std::byte* tile_cargo) const {
    return {reinterpret_cast<const std::uint16_t*>(tile_cargo), count_};
  }

  /// Collective. For each labelling, the sum of the values of the rows whose bit is set. The values start at
  /// `first_row`, and cover at least this rank's rows.
  [[nodiscard]] std::vector<double> marked_sums(const Communicator& comm, std::span<const double> values,
                                                Index first_row = 0) const;

 private:
  Grid grid_;
  Range own_;
  Index count_;
  Buffer<std::uint16_t> words_;
};

}  // namespace mmdkit

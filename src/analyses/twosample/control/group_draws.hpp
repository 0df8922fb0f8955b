#pragma once

#include "analyses/twosample/control/control_draws.hpp"

namespace mmdkit::twosample {

/// One group's statistic under the shared draws. A draw costs m look-ups, and m more for each of the group's
/// own rows that it marks, of which there are about m^2 / n.
class GroupDraws {
 public:
  /// `room` holds the kernel between the group and the pooled rows: whole, or else a tile of rows at a time.
  /// The results are the same. A decoy needs none.
  GroupDraws(const SharedControl& control, const SharedControl::Group& group, std::span<double> room);

  /// The room that one row of the group takes.
  static Index row_values(Index m, Index controls);

  [[nodiscard]] const KernelSums& sums() const { return sums_; }
  /// A tally with the observed statistic, and no draws yet.
  [[nodiscard]] Tally new_tally(const DrawPlan& plan) const;
  /// A group's use of some draws.
  struct Turn {
    const ControlDraws& draws;
    const GroupShape& shape;
    /// Among the draws' shapes.
    Index shape_number = 0;
    /// Each group starts at a place of its own, and goes round. Most take only a few draws, and if those were
    /// the same, all their p-values would err in the same way.
    Index start = 0;
    std::uint64_t seed = 0;

    [[nodiscard]] Index draw_at(Index step) const {
      return draws.draws().begin + (start + step) % draws.draws().size();
    }
  };
  /// The statistics of a block of the turn's draws, which starts after so many.
  std::vector<double> score_from(const Turn& turn, Index taken);

 private:
  /// Fills `marked_`, `own_marked_` and `draws_of_row_`.
  void mark(const Turn& turn, Range block);
  /// Adds to each draw's form the pairs that have a row of the group.
  void add_own_pairs(std::span<double> forms);
  [[nodiscard]] std::span<const std::int32_t> marked(Index draw) const {
    return std::span(marked_).subspan(draw * m_, m_);
  }

  const SharedControl& control_;
  SharedControl::Group group_;
  Index m_;
  MutableMatrixView kernel_;
  KernelSums sums_;
  PermutedContrast contrast_;
  /// The contrast's term for each pooled row.
  std::vector<double> per_pooled_;
  /// For each draw of a block, its m pooled rows, counted from the first control. The group's own are thus
  /// negative, and come first. And how many those are.
  std::vector<std::int32_t> marked_;
  std::vector<Index> own_marked_;
  std::vector<std::vector<Index>> draws_of_row_;
};

}  // namespace mmdkit::twosample

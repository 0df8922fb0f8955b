#pragma once

#include "analyses/twosample/control/control_draws.hpp"
#include "analyses/twosample/control/feature_contrast.hpp"
#include "analyses/twosample/views/choice.hpp"

namespace mmdkit::twosample {

/// One group's statistics under the shared draws. A draw costs m look-ups, and m more for each of the group's
/// own rows that it marks, of which there are about m^2 / n.
class GroupDraws {
 public:
  /// `room` holds the kernel between the group and the pooled rows: whole, or else a tile of rows at a time.
  /// The results are the same. A decoy needs none.
  GroupDraws(const SharedControl& control, const SharedControl::Group& group, MatrixView own,
             const Views& views, std::span<double> room);

  /// The room for so many rows of a group of m.
  static Index room_values(Index rows, Index m, Index controls);

  [[nodiscard]] const KernelSums& sums() const { return sums_; }
  /// The observed statistic of the kernel, and then of any other view, each as draw number 0.
  std::vector<NullDraws> observed();
  /// What those views are, before any draws.
  std::vector<ViewResult> view_results();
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
    /// So many of the first steps are those of a pilot.
    Index pilot = 0;

    [[nodiscard]] Index draw_at(Index step) const {
      return draws.draws().begin + (start + step) % draws.draws().size();
    }
  };
  /// The next block of the turn's draws, after so many.
  [[nodiscard]] Range block_after(const Turn& turn, Index taken) const;
  /// Appends each statistic under a block of the turn's draws.
  void score(const Turn& turn, Range block, std::span<NullDraws> statistics);

 private:
  /// Turns a figure of each of the design's rows into one of each pooled row.
  [[nodiscard]] std::vector<double> by_pooled_row(std::vector<double> values) const;
  void set_remoteness();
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
  /// The rows that the observed labeling marks.
  std::vector<std::int32_t> observed_;
  /// For the view `spread`: each pooled row's centred distance from the others of its stratum, and the bound
  /// on the rounding error of a sum of those.
  std::vector<double> remoteness_;
  double spread_tolerance_ = 0.0;
  std::optional<FeatureContrast> features_;
  std::vector<const double*> feature_rows_;
  /// For each draw of a block, its m pooled rows, counted from the first control. The group's own are thus
  /// negative, and come first. And how many those are.
  std::vector<std::int32_t> marked_;
  std::vector<Index> own_marked_;
  std::vector<std::vector<Index>> draws_of_row_;
};

}  // namespace mmdkit::twosample

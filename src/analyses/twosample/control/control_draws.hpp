#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analyses/twosample/control/shared_control.hpp"

// The labelings of many small groups against one control.
//
// In each stratum, a labeling marks as many pooled rows as the group has there. How many of them are the
// group's own is hypergeometric, and the rest are the first controls in a random order. Draw b has one such
// order for all groups, so the sum of the kernel over the marked controls, nearly all of the work, is made
// once for all. For each group alone the labelings are still uniform and independent.
namespace mmdkit::twosample {

/// How a group's rows fall on the strata, which is all that its draws depend on.
class GroupShape {
 public:
  struct Part {
    Index stratum = 0;
    Index rows = 0;
    /// The fewest own rows that a labeling can mark, and the chance of at most so many, one more, and so on.
    Index fewest_own = 0;
    std::vector<double> chances;

    /// How many controls the labeling with this uniform `chance` marks.
    [[nodiscard]] Index controls(double chance) const {
      const auto above = std::ranges::find_if(chances, [&](double at_most) { return at_most > chance; });
      return rows - fewest_own - (above - chances.begin());
    }
  };

  /// `strata` has that of each row, ascending. A decoy's rows are controls, so its labelings mark only those.
  GroupShape(std::span<const Index> strata, bool is_decoy, const SharedControl& control);

  std::vector<Part> parts;
};

/// Some consecutive draws, for groups of some shapes.
class ControlDraws {
 public:
  /// Collective. `sums_features` makes list_marked_rows short.
  ControlDraws(const Context& context, const SharedControl& control,
               std::span<const GroupShape* const> shapes, Range draws, std::uint64_t seed,
               bool sums_features);

  /// The most values that the sums of features take.
  static constexpr Index most_feature_sums = Index{1} << 21;

  /// How many controls the order of one draw must hold.
  static Index order_length(std::span<const GroupShape* const> shapes);

  [[nodiscard]] Range draws() const { return draws_; }
  [[nodiscard]] Index held_bytes() const { return held_bytes_; }

  [[nodiscard]] std::span<const std::int32_t> marked_controls(Index draw,
                                                              const GroupShape::Part& part) const {
    const Index at = draw - draws_.begin;
    return {orders_.data() + at * starts_.back() + starts_[part.stratum],
            static_cast<std::size_t>(part.controls(chances_(at, part.stratum)))};
  }
  /// Appends rows of features that add up to those of the marked controls. The first may be the sum of many,
  /// which is made once for all groups.
  void list_marked_rows(Index draw, const GroupShape::Part& part, std::vector<const double*>& rows) const;
  /// The sum of the kernel over the pairs of distinct controls that a draw marks, in both orders.
  [[nodiscard]] double form(Index draw, Index shape) const {
    const Index at = draw - draws_.begin;
    return forms_[at / draws_per_task][shape * draws_per_task + at % draws_per_task];
  }

 private:
  static constexpr Index draws_per_task = 32;
  class FormWork;

  [[nodiscard]] Range draws_of(Index task) const {
    const Index first = draws_.begin + task * draws_per_task;
    return {first, std::min(first + draws_per_task, draws_.end)};
  }
  void draw_orders(int threads, std::uint64_t seed);
  void space_feature_sums(std::span<const GroupShape* const> shapes);
  void sum_features(Index at, Index stratum);
  /// The row of `feature_sums_` that has the first `steps` steps of a stratum's order.
  [[nodiscard]] Index row_of_sum(Index at, Index stratum, Index steps) const {
    return (at * chances_.columns() + stratum) * steps_ + steps - 1;
  }

  const SharedControl& control_;
  Range draws_;
  /// Where each stratum starts in an order, and then its length.
  std::vector<Index> starts_;
  Index held_bytes_ = 0;
  Buffer<std::int32_t> orders_;
  Matrix chances_;
  std::vector<std::vector<double>> forms_;
  /// Each stratum's order has a running sum of its controls' features after each of its first few steps.
  Index steps_ = 0;
  Index step_rows_ = 1;
  Matrix feature_sums_;
};

}  // namespace mmdkit::twosample

#pragma once

#include <vector>

#include "analyses/twosample/control/packed_block.hpp"
#include "analyses/twosample/sums/measure.hpp"

namespace mmdkit::twosample {

/// For each tile of controls, their sums with each class, and then their kernel values with themselves. They
/// cost more than many groups do, so a caller keeps them from one round of draws to the next.
using ControlSums = std::vector<std::vector<double>>;

/// Rows against which many smaller groups are tested. Their sums with each other are made once, so that a
/// group of m rows costs m n kernel values, and not n^2. Every rank holds all of it, and no n x n matrix.
///
/// In each design the group is X, and the controls follow in their order here. A group's "pooled" rows are
/// its own and then all the controls.
class SharedControl {
 public:
  /// Collective. `classes` has a code for each of the rows: its stratum, or its unit. Empty is one class.
  /// `within` is filled if it is empty.
  SharedControl(const Context& context, const RowSource& source, RowList rows, std::vector<Index> classes,
                Metric metric, const Kernel& kernel, ControlSums& within);
  SharedControl(const SharedControl&) = delete;

  [[nodiscard]] Index held_bytes() const { return held_bytes_; }
  /// What a thread needs for a group of so many rows.
  [[nodiscard]] Index group_bytes(Index own_rows) const {
    return group_bytes(own_rows, rows(), values_.columns());
  }
  static Index group_bytes(Index own_rows, Index controls, Index features);
  /// The least for making such a control, and testing groups of up to `own_rows` against it one at a time.
  static Index least_bytes(Index own_rows, Index controls, Index features, Index classes);

  [[nodiscard]] Index rows() const { return values_.rows(); }
  [[nodiscard]] std::span<const double> row(Index control) const { return values_.row(control); }
  [[nodiscard]] const Metric& metric() const { return metric_; }
  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  /// The controls of each class.
  [[nodiscard]] const std::vector<std::vector<Index>>& members() const { return members_; }

  /// For each class and feature, the controls' mean, and their sum of squares about it.
  [[nodiscard]] const Matrix& class_means() const { return class_means_; }
  [[nodiscard]] const Matrix& class_squares() const { return class_squares_; }

  struct Group {
    const Design& design;
    const PackedBlock& own;
    /// If its rows are controls themselves, which ones, ascending. The design's Y is then the others.
    RowList among_controls;
    /// Whether to add each row's sums over its two subgroups, which a bound on the share needs under strata.
    bool with_subgroup_sums = false;
  };
  /// A group's sums, if the classes are strata, of which some has two controls. Unless `kept` is empty, it
  /// gets the kernel between the group's rows and the pooled ones, with half the value for a pair of the
  /// group's own, which is there twice. Its columns of controls must be a block as kernel_values takes one.
  [[nodiscard]] KernelSums sums(const Group& group, MutableMatrixView kept = {}) const;
  /// The kernel that `sums` keeps, for one tile of the group's rows.
  void kernel_rows(const PackedBlock& own, Index tile, MutableMatrixView out) const;

  /// If the classes are the design's units of Y: the kernel between all its units.
  [[nodiscard]] Matrix unit_table(const Design& design, const PackedBlock& own) const;

 private:
  /// A tile of kernel values, with its rows of the group and its pooled rows.
  using TileVisitor = std::function<void(const Tile& values, Range rows, Range columns)>;
  /// Unless `kept` is empty, it gets what kernel_rows gives.
  void visit_strip(KernelTiles& tiles, const PackedBlock& own, Index tile, MutableMatrixView kept,
                   const TileVisitor& visit) const;
  /// Each pooled row's sums over the pairs that have a row of the group. `fractions` has the group's fraction
  /// of each stratum.
  [[nodiscard]] KernelSums sum_own_pairs(const Group& group, std::span<const double> fractions,
                                         MutableMatrixView kept) const;
  [[nodiscard]] ControlSums sum_within(const Context& context) const;
  void arrange(const ControlSums& by_tile);
  void measure_classes();
  [[nodiscard]] Subgroups::Terms subgroup_terms(const Group& group, std::span<const double> within_x) const;

  Metric metric_;
  Kernel kernel_;
  std::vector<Index> classes_;
  std::vector<std::vector<Index>> members_;
  Index held_bytes_ = 0;
  Matrix values_;
  PackedBlock packed_;
  /// Each control's sum with the others of each class, by class.
  Matrix with_class_;
  std::vector<double> with_all_;
  std::vector<double> with_self_;
  /// The sums over the pairs of distinct controls of two classes.
  Matrix class_sums_;
  Matrix class_means_;
  Matrix class_squares_;
};

}  // namespace mmdkit::twosample

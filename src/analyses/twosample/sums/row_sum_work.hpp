#pragma once

#include <array>
#include <utility>

#include "engine/pass.hpp"
#include "inference/design.hpp"
#include "kernel/design_sums.hpp"

namespace mmdkit {

using TileVector = std::array<double, max_tile_side>;

/// Adds one tile of one kernel to the row sums of a pass, which are those of KernelSums.
class RowSumWork {
 public:
  enum Sum : Index { with_x, with_y, with_self, for_labelings, with_shares, sums_per_kernel };
  /// A design with strata or pairs has these too, after the sums of all kernels.
  enum CellSum : Index { own_cell, other_cell, with_partner, cell_sums_per_kernel };

  /// `first_sum` is the number of the kernel's `with_x` in the pass.
  RowSumWork(TileJob& job, const Design& design, Index first_sum)
      : job_(job), design_(design), first_sum_(first_sum) {}

  /// Whether all rows lie in one group, and all columns in one.
  [[nodiscard]] bool pure() const { return pure(job_.rows) && pure(job_.columns); }

  void add_pure(const TileSums& sums) const {
    job_.add_to_rows(first_sum_ + group_of(job_.columns), sums.rows.data());
    job_.add_to_columns(first_sum_ + group_of(job_.rows), sums.columns.data());
  }

  void add_by_group(const Tile& values) const {
    if (pure()) {
      TileSums sums;
      sum_values(values, {}, sums);
      return add_pure(sums);
    }
    add_weighted(with_x, values, [&](Index row) { return row < design_.m() ? 1.0 : 0.0; });
    add_weighted(with_y, values, [&](Index row) { return row < design_.m() ? 0.0 : 1.0; });
  }

  void add_diagonal(const Kernel& kernel, const Tile& pairs) const {
    TileVector terms{};
    for (Index i = 0; i < pairs.rows; ++i) {
      const double weight = design_.weight_of(job_.rows.begin + i);
      terms[i] = weight * weight * kernel(pairs.at(i, i));
    }
    job_.add_to_rows(first_sum_ + with_self, terms.data());
  }

  /// Weights the values, and moves those within a unit to its own sum.
  void average_over_units(const Tile& values) const {
    const MutableMatrixView view = values.view<double>();
    const TileVector column_weights =
        tabulate(job_.columns, [&](Index row) { return design_.weight_of(row); });
    TileSums within{};
    for (Index i = 0; i < view.rows; ++i) {
      const Index unit = design_.unit_of(job_.rows.begin + i);
      const double weight = design_.weight_of(job_.rows.begin + i);
      for (Index j = 0; j < view.columns; ++j) {
        view(i, j) *= weight * column_weights[j];
        if (design_.unit_of(job_.columns.begin + j) != unit) continue;
        within.rows[i] += view(i, j);
        within.columns[j] += std::exchange(view(i, j), 0.0);
      }
    }
    add(with_self, within);
  }

  void add_by_share(Sum which, const Tile& values) const {
    if (design_.has_strata()) {
      return add_weighted(which, values,
                          [&](Index row) { return design_.marked_share(design_.unit_of(row)); });
    }
    TileSums sums;
    sum_values(values, {}, sums);
    add(which, sums);
  }

  /// `first` is the number of the kernel's `own_cell` in the pass.
  void add_by_cell(Index first, const Tile& values) const {
    const auto add_equal = [&](CellSum which, const auto& of_row, const auto& of_column) {
      TileSums sums;
      sum_within_classes(values, tabulate(job_.rows, of_row), tabulate(job_.columns, of_column), sums);
      job_.add_to_rows(first + which, sums.rows.data());
      job_.add_to_columns(first + which, sums.columns.data());
    };
    const auto unit = [&](Index row) { return design_.unit_of(row); };
    const auto cell = [&](Index row) {
      return 2 * design_.stratum_of(unit(row)) + (row < design_.m() ? 0 : 1);
    };
    // Most tiles lie within one group or between the two.
    const bool is_within = group_of(job_.rows) == group_of(job_.columns);
    if (!pure() || is_within) add_equal(own_cell, cell, cell);
    if (pure() && is_within) return;
    add_equal(other_cell, cell, [&](Index row) { return cell(row) ^ 1; });
    if (design_.has_pairs())
      add_equal(with_partner, unit, [&](Index row) { return design_.partner_of(unit(row)); });
  }

 private:
  [[nodiscard]] bool pure(Range rows) const { return rows.end <= design_.m() || rows.begin >= design_.m(); }
  [[nodiscard]] Sum group_of(Range rows) const { return rows.begin < design_.m() ? with_x : with_y; }

  template <typename Function>
  static TileVector tabulate(Range rows, const Function& of_row) {
    TileVector values{};
    for (Index i = 0; i < rows.size(); ++i) values[i] = static_cast<double>(of_row(rows.begin + i));
    return values;
  }

  void add(Sum which, const TileSums& sums) const {
    job_.add_to_rows(first_sum_ + which, sums.rows.data());
    job_.add_to_columns(first_sum_ + which, sums.columns.data());
  }

  template <typename Weight>
  void add_weighted(Sum which, const Tile& values, const Weight& weight) const {
    const TileVector rows = tabulate(job_.rows, weight);
    const TileVector columns = tabulate(job_.columns, weight);
    TileSums sums;
    sum_values(values, {std::span(rows).first(values.rows), std::span(columns).first(values.columns)}, sums);
    add(which, sums);
  }

  TileJob& job_;
  const Design& design_;
  Index first_sum_;
};

}  // namespace mmdkit

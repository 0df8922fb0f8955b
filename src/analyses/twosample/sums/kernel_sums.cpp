#include "analyses/twosample/sums/kernel_sums.hpp"

#include <utility>

#include "kernel/evaluate.hpp"

namespace mmdkit {
namespace {

enum RowSum : Index { with_x, with_y, with_self, for_labelings, with_shares, sums_per_kernel };

using TileVector = std::array<double, max_tile_side>;

PassPlan plan_for(const Grid& grid, Index labelings, Index kernels) {
  return {.row_sums = kernels * sums_per_kernel,
          .totals = std::vector<Index>(kernels, labelings),
          .cargo_bytes_per_tile = LabelBlock::bytes_per_tile(grid, labelings),
          .faster_way =
              "--landmarks 256 takes time in proportion to the rows, and --precision single or more ranks "
              "also help"};
}

/// One tile's work for one kernel.
class TileWork {
 public:
  TileWork(TileJob& job, const Design& design, Index kernel_number)
      : job_(job), design_(design), first_sum_(kernel_number * sums_per_kernel) {}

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

  void add_by_share(RowSum which, const Tile& values) const {
    if (design_.has_strata()) {
      return add_weighted(which, values,
                          [&](Index row) { return marked_share(design_, design_.unit_of(row)); });
    }
    TileSums sums;
    sum_values(values, {}, sums);
    add(which, sums);
  }

 private:
  [[nodiscard]] bool pure(Range rows) const { return rows.end <= design_.m() || rows.begin >= design_.m(); }
  [[nodiscard]] RowSum group_of(Range rows) const { return rows.begin < design_.m() ? with_x : with_y; }

  template <typename Function>
  static TileVector tabulate(Range rows, const Function& of_row) {
    TileVector values{};
    for (Index i = 0; i < rows.size(); ++i) values[i] = of_row(rows.begin + i);
    return values;
  }

  void add(RowSum which, const TileSums& sums) const {
    job_.add_to_rows(first_sum_ + which, sums.rows.data());
    job_.add_to_columns(first_sum_ + which, sums.columns.data());
  }

  template <typename Weight>
  void add_weighted(RowSum which, const Tile& values, const Weight& weight) const {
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

struct FormScratch {
  explicit FormScratch(Index labelings) : tables(labelings > 0 ? form_scratch_bytes : 0), forms(labelings) {}
  Buffer<std::byte> tables;
  std::vector<double> forms;
};

}  // namespace

KernelSumsPass::KernelSumsPass(const Context& context, TileSource& tiles, const Design& design,
                               const LabelBlock& labels, Index labelings, std::span<const PassKernel> kernels,
                               const std::string& name)
    : design_(design), kernels_(kernels) {
  PassPlan plan = plan_for(tiles.grid(), labelings, std::ssize(kernels));
  plan.name = name;
  plan.cargo = labels.cargo();
  std::vector<FormScratch> scratch;
  scratch.reserve(context.threads);
  for (int thread = 0; thread < context.threads; ++thread) scratch.emplace_back(labelings);

  result_ = run_pass(context, tiles, plan, [&](TileJob& job) {
    const Tile pairs = job.pairs();
    for (Index k = 0; k < std::ssize(kernels); ++k) {
      const auto& [kernel, rounded] = kernels[k];
      const TileWork work(job, design, k);
      if (pairs.diagonal) work.add_diagonal(kernel, pairs);
      if (labelings == 0 && !design.has_subjects() && !design.has_strata() && work.pure()) {
        TileSums sums;
        sum_kernel(kernel, pairs, {}, job.scratch, sums);
        work.add_pure(sums);
        continue;
      }
      const Tile values = kernel_values(kernel, pairs, job.scratch);
      if (design.has_subjects()) work.average_over_units(values);
      work.add_by_group(values);
      if (design.has_strata()) work.add_by_share(with_shares, values);
      if (rounded) {
        round_values(values);
        work.add_by_share(for_labelings, values);
      }
      if (labelings == 0) continue;
      auto& [tables, forms] = scratch[job.thread];
      label_forms(values, rounded, labels.labels(job.row_cargo), labels.labels(job.column_cargo),
                  tables.data(), forms);
      job.add_to_total(k, forms);
    }
  });
}

KernelSums KernelSumsPass::take(const Communicator& comm, Index kernel) {
  const auto gather = [&](RowSum which) {
    return comm.concatenate(std::move(result_.row_sums[kernel * sums_per_kernel + which]));
  };
  KernelSums sums{gather(with_x),        gather(with_y),      gather(with_self),
                  gather(for_labelings), gather(with_shares), std::move(result_.totals[kernel])};
  for (Index row = 0; !kernels_[kernel].rounded && row < design_.rows(); ++row) {
    sums.for_labelings[row] =
        design_.has_strata() ? sums.with_shares[row] : sums.with_x[row] + sums.with_y[row];
  }
  for (double& form : sums.forms) form *= 2.0;
  return sums;
}

Index KernelSumsPass::bytes(const Context& context, const Grid& grid, Index labelings, Index kernels) {
  constexpr Index vectors_over_rows = 12;
  const Index per_thread = form_scratch_bytes + labelings * Index{sizeof(double)} + 4 * grid.rows();
  return pass_bytes(context, grid, plan_for(grid, labelings, kernels)) +
         context.comm.max(context.threads) * per_thread +
         (vectors_over_rows * grid.rows() + 4 * kernels * labelings) * Index{sizeof(double)};
}

}  // namespace mmdkit

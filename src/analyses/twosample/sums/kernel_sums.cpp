#include "analyses/twosample/sums/kernel_sums.hpp"

#include "analyses/twosample/sums/row_sum_work.hpp"
#include "inference/dealing.hpp"

namespace mmdkit {
namespace {

using enum RowSumWork::Sum;
using enum RowSumWork::CellSum;

PassPlan plan_for(const Grid& grid, Index labelings, Index kernels, bool has_cells) {
  const Index cell_sums = has_cells ? kernels * cell_sums_per_kernel : 0;
  return {.row_sums = kernels * sums_per_kernel + cell_sums,
          .totals = std::vector<Index>(kernels, labelings),
          .cargo_bytes_per_tile = LabelBlock::bytes_per_tile(grid, labelings),
          .faster_way =
              "--landmarks 256 takes time in proportion to the rows, and --precision single or more ranks "
              "also help"};
}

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
  const Index count = std::ssize(kernels);
  const bool has_cells = DesignCells::are_needed(design);
  PassPlan plan = plan_for(tiles.grid(), labelings, count, has_cells);
  plan.name = name;
  plan.cargo = labels.cargo();
  std::vector<FormScratch> scratch;
  scratch.reserve(context.threads);
  for (int thread = 0; thread < context.threads; ++thread) scratch.emplace_back(labelings);

  const bool only_sums = labelings == 0 && !design.has_subjects() && !design.has_strata();

  result_ = run_pass(context, tiles, plan, [&](TileJob& job) {
    TileSums sums;
    if (const RowSumWork work(job, design, 0);
        only_sums && count == 1 && work.pure() && job.sum_without_pairs(kernels[0].kernel, {}, sums))
      return work.add_pure(sums);
    const Tile pairs = job.pairs();
    for (Index k = 0; k < count; ++k) {
      const auto& [kernel, rounded] = kernels[k];
      const RowSumWork work(job, design, k * sums_per_kernel);
      if (pairs.diagonal) work.add_diagonal(kernel, pairs);
      if (only_sums && work.pure()) {
        sum_kernel(kernel, pairs, {}, job.scratch, sums);
        work.add_pure(sums);
        continue;
      }
      const Tile values = kernel_values(kernel, pairs, job.scratch);
      if (design.has_subjects()) work.average_over_units(values);
      work.add_by_group(values);
      if (has_cells) work.add_by_cell(count * sums_per_kernel + k * cell_sums_per_kernel, values);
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
  if (std::ssize(result_.row_sums) == plan.row_sums) return;

  // The pass went on from a checkpoint before version 3, which has no sums over cells.
  const Labelings none(design, 0, 0);
  KernelSumsPass again(context, tiles, design, LabelBlock(context, tiles.grid(), design, none), 0, kernels,
                       name + "/by cell");
  std::move(again.result_.row_sums.begin() + count * sums_per_kernel, again.result_.row_sums.end(),
            std::back_inserter(result_.row_sums));
}

KernelSums KernelSumsPass::take(const Communicator& comm, Index kernel, bool spread) {
  const Communicator gatherers = spread ? Communicator() : comm;
  const auto gather = [&](RowSumWork::Sum which) {
    return gatherers.concatenate(std::move(result_.row_sums[kernel * sums_per_kernel + which]));
  };
  KernelSums sums{gather(with_x),        gather(with_y),      gather(with_self),
                  gather(for_labelings), gather(with_shares), std::move(result_.totals[kernel])};
  if (spread) sums.held = {comm, result_.own_rows};
  for (Index row = 0; !kernels_[kernel].rounded && row < std::ssize(sums.with_x); ++row) {
    sums.for_labelings[row] =
        design_.has_strata() ? sums.with_shares[row] : sums.with_x[row] + sums.with_y[row];
  }
  if (DesignCells::are_needed(design_)) {
    Index next = std::ssize(kernels_) * sums_per_kernel + kernel * cell_sums_per_kernel;
    for (std::vector<double>* list : {&sums.own_cell, &sums.other_cell, &sums.with_partner})
      *list = gatherers.concatenate(std::move(result_.row_sums[next++]));
  }
  for (double& form : sums.forms) form *= 2.0;
  return sums;
}

Index KernelSumsPass::bytes(const Context& context, const Grid& grid, Index labelings, Index kernels,
                            bool has_cells, bool spread) {
  const Index vectors_over_rows = has_cells ? 20 : 12;
  const Index per_thread = form_scratch_bytes + labelings * Index{sizeof(double)};
  const Index held_rows = spread ? grid.rows_of(grid.largest_block(context.comm.size())).size() : grid.rows();
  return pass_bytes(context, grid, plan_for(grid, labelings, kernels, has_cells)) +
         context.comm.max(context.threads) * per_thread + dealing_bytes(context, labelings, grid.rows()) +
         (vectors_over_rows * held_rows + 4 * kernels * labelings) * Index{sizeof(double)};
}

}  // namespace mmdkit

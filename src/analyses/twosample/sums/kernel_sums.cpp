#include "analyses/twosample/sums/kernel_sums.hpp"

#include "analyses/twosample/sums/row_sum_work.hpp"
#include "inference/dealing.hpp"

namespace mmdkit {
namespace {

using enum RowSumWork::Sum;

PassPlan plan_for(const Grid& grid, Index labelings, Index kernels) {
  return {.row_sums = kernels * sums_per_kernel,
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
  PassPlan plan = plan_for(tiles.grid(), labelings, std::ssize(kernels));
  plan.name = name;
  plan.cargo = labels.cargo();
  std::optional<DesignCells> cells;
  if (DesignCells::are_needed(design)) cells.emplace(design);
  const Index count = std::ssize(kernels);
  if (cells) plan.totals.resize(2 * count, std::tuple_size_v<DesignCells::Terms>);
  std::vector<FormScratch> scratch;
  scratch.reserve(context.threads);
  for (int thread = 0; thread < context.threads; ++thread) scratch.emplace_back(labelings);

  result_ = run_pass(context, tiles, plan, [&](TileJob& job) {
    const Tile pairs = job.pairs();
    for (Index k = 0; k < count; ++k) {
      const auto& [kernel, rounded] = kernels[k];
      const RowSumWork work(job, design, k * sums_per_kernel);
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
      if (cells) job.add_to_total(count + k, cells->terms_of(values.view<double>(), job.rows, job.columns));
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
  if (result_.totals.size() == plan.totals.size()) return;

  // The pass went on from a checkpoint of version 1, which has no terms of cells.
  const Labelings none(design, 0, 0);
  KernelSumsPass again(context, tiles, design, LabelBlock(context, tiles.grid(), design, none), 0, kernels,
                       name + "/cells");
  result_.totals.insert(result_.totals.end(), again.result_.totals.begin() + count,
                        again.result_.totals.end());
}

KernelSums KernelSumsPass::take(const Communicator& comm, Index kernel, bool spread) {
  const auto gather = [&](RowSumWork::Sum which) {
    std::vector<double> own = std::move(result_.row_sums[kernel * sums_per_kernel + which]);
    return (spread ? Communicator() : comm).concatenate(std::move(own));
  };
  KernelSums sums{gather(with_x),        gather(with_y),      gather(with_self),
                  gather(for_labelings), gather(with_shares), std::move(result_.totals[kernel])};
  if (spread) sums.held = {comm, result_.own_rows};
  for (Index row = 0; !kernels_[kernel].rounded && row < std::ssize(sums.with_x); ++row) {
    sums.for_labelings[row] =
        design_.has_strata() ? sums.with_shares[row] : sums.with_x[row] + sums.with_y[row];
  }
  if (DesignCells::are_needed(design_))
    std::ranges::copy(result_.totals[std::ssize(kernels_) + kernel], sums.cell_terms.emplace().begin());
  for (double& form : sums.forms) form *= 2.0;
  return sums;
}

Index KernelSumsPass::bytes(const Context& context, const Grid& grid, Index labelings, Index kernels,
                            bool spread) {
  constexpr Index vectors_over_rows = 12;
  const Index per_thread = form_scratch_bytes + labelings * Index{sizeof(double)};
  const Index held_rows = spread ? grid.rows_of(grid.largest_block(context.comm.size())).size() : grid.rows();
  return pass_bytes(context, grid, plan_for(grid, labelings, kernels)) +
         context.comm.max(context.threads) * per_thread + dealing_bytes(context, labelings, grid.rows()) +
         (vectors_over_rows * held_rows + 4 * kernels * labelings) * Index{sizeof(double)};
}

}  // namespace mmdkit

#include "analyses/twosample/many/driver.hpp"

#include <cmath>

#include "analyses/twosample/sums/kernel_plan.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit {
namespace {

/// In multiply-adds. A task cannot be stopped, so none may take more than a few seconds.
constexpr double most_work_for_a_thread = 1e11;
/// Below this, a test has too few tiles to be worth sharing.
constexpr double least_work_for_all_ranks = 1e9;

Index thread_bytes(const TestSize& size) {
  // For the distances behind a median, and for what is too small to count.
  constexpr Index spare_bytes = Index{24} << 20;
  const Index row_numbers = round_up(size.rows, max_tile_side) * (size.features + 1);
  // Working copies of the rows, and a classical test's distances.
  const Index numbers = size.classical ? 5 * row_numbers + 4 * size.rows * size.rows : 2 * row_numbers;
  return KernelSumsPass::bytes(Context(), Grid(size.rows, size.features), size.labelings, size.kernels) +
         numbers * Index{sizeof(double)} + spare_bytes;
}

double multiply_adds(const TestSize& size) {
  const Index per_pair =
      size.features + (size.classical ? 8 * size.labelings : size.kernels * (80 + size.labelings) / 4);
  return 0.5 * std::pow(static_cast<double>(size.rows), 2) * static_cast<double>(per_pair);
}

Factor subset_of(const Factor& factor, const std::vector<Index>& rows) {
  Factor part{factor.column, factor.levels, {}};
  for (std::size_t i = 0; !factor.empty() && i < rows.size(); ++i)
    part.codes.push_back(factor.codes[rows[i]]);
  return part;
}

}  // namespace

bool needs_all_ranks(const Context& context, Index count, const TestSize& size) {
  const Index threads = context.comm.max(context.threads);
  const bool few = count < 3 * threads * context.comm.size();
  return !size.local || multiply_adds(size) > (few ? least_work_for_all_ranks : most_work_for_a_thread) ||
         threads * thread_bytes(size) > context.memory_bytes;
}

Design design_of(const Subset& subset, const Factor& strata, const Factor& subjects) {
  return {subset.m, std::ssize(subset.rows) - subset.m, subset_of(strata, subset.rows),
          subset_of(subjects, subset.rows)};
}

SharedSamples::SharedSamples(const Context& context, SourcePointer rows, const Needs& needs)
    : rows_(std::move(rows)) {
  const Index row_bytes = rows_->rows() * rows_->columns() * Index{sizeof(double)};
  if (needs.rows) local_ = row_bytes <= context.memory_bytes / 3;
  if (needs.rows && local_) {
    values_ = fetch_rows(context.comm, *rows_, indices({0, rows_->rows()}));
    rows_ = view_source(values_.view());
    held_bytes_ = row_bytes;
  }
  for (const Geometry geometry : needs.geometries) {
    const Metric metric = make_metric(context, *rows_, geometry, needs.precision);
    const SharedRows& shared =
        pairs_.try_emplace(geometry, context.holding(held_bytes_), rows_, metric, needs.pairs).first->second;
    held_bytes_ += shared.held_bytes();
    local_ = local_ && shared.local();
  }
}

std::vector<Measurement> SharedSamples::measure(const Context& context, const std::vector<Index>& row_list,
                                                const MeasureRequest& request,
                                                std::vector<PassKernel> kernels) const {
  const Grid grid(std::ssize(row_list), rows_->columns());
  const Context rest =
      context.holding(KernelSumsPass::bytes(context, grid, request.labelings.count(), std::ssize(kernels)));
  const TileMaker make_tiles = [&](Geometry geometry) { return pairs(geometry).subset(rest, row_list); };
  return measure_all(context, make_tiles, request, std::move(kernels));
}

}  // namespace mmdkit

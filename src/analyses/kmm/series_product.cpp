#include "analyses/kmm/series_product.hpp"

#include <fmt/core.h>

#include "kernel/sums/series.hpp"

namespace mmdkit::weighting {
namespace {

/// The error that a series may have in a kernel value, which is about that of the vector loops.
constexpr double kernel_rounding = 0x1p-48;
constexpr Index most_series_features = 12;
/// With fewer non-zero entries in the vector, planning a series would cost too much beside a pass.
constexpr Index fewest_series_rows = 4096;
constexpr Index most_series_scratch_bytes = Index{2} << 20;
/// A series is used if it promises to take less than this fraction of a pass's time.
constexpr double worthwhile_fraction = 0.8;

/// The time of one pair in a pass, in the multiply-adds of GaussianSeries::Cost.
double pair_cost(Index features) { return static_cast<double>(features) + 17.0; }

/// The number of pairs among `all` rows that include at least one of `some`.
double pairs_with(double some, double all) { return some * (all - 0.5 * some); }

std::shared_ptr<const FeatureMap> centring_map(const Context& context, const SourcePointer& rows,
                                               std::vector<double> centre, double sigma) {
  const std::vector<double> scales(centre.size(), 1.0 / sigma);
  const std::vector<double> sums =
      FeatureBlocks(context, rows, scaled_columns(centre, scales), /*keep=*/false)
          .weighted_sum(context, RowVector(rows->rows(), 1.0))
          .features;
  for (std::size_t k = 0; k < centre.size(); ++k)
    centre[k] += sigma * sums[k] / static_cast<double>(rows->rows());
  return scaled_columns(std::move(centre), scales);
}

/// Collective. `work` gives one number for each row of a block, and every rank gets those of all rows.
RowVector gather_row_values(const Context& context, FeatureBlocks blocks,
                            const std::function<void(const FeatureBlock&, double*)>& work) {
  RowVector own(blocks.own_rows().size());
  blocks.visit(context, [&](const FeatureBlock& block) {
    work(block, &own[block.rows.begin - blocks.own_rows().begin]);
  });
  return context.comm.concatenate(std::move(own));
}

}  // namespace

std::optional<SeriesProduct> SeriesProduct::plan(const Context& context, const SourcePointer& rows,
                                                 const Metric& metric, const Kernel& kernel,
                                                 std::span<const double> vector, Index most_moments) {
  const Index features = rows->columns();
  const Index used = rows->rows() - std::ranges::count(vector, 0.0);
  if (kernel.kind != KernelKind::gaussian || metric.geometry != Geometry::squared_distance ||
      features > most_series_features || used < fewest_series_rows)
    return {};

  SeriesProduct best;
  best.rows_ = rows;
  best.map_ = centring_map(context, rows, metric.centre, kernel.bandwidth);
  RowVector lengths = gather_row_values(context, {context, rows, best.map_, /*keep=*/false},
                                        [&](const FeatureBlock& block, double* out) {
                                          for (Index i = 0; i < block.rows.size(); ++i) {
                                            const double* const row = &block.features(i, 0);
                                            out[i] = std::inner_product(row, row + features, row, 0.0);
                                          }
                                        });

  const auto all = static_cast<double>(rows->rows());
  double least_time = worthwhile_fraction * pair_cost(features) * pairs_with(static_cast<double>(used), all);
  for (Index degree = 1; degree <= GaussianSeries::highest_degree; ++degree) {
    const GaussianSeries::Cost cost = GaussianSeries::cost(features, degree);
    if (cost.most_moments > most_moments ||
        cost.scratch_values * Index{sizeof(double)} > most_series_scratch_bytes)
      break;
    const double reach = GaussianSeries::reach_for(degree, kernel_rounding);
    const auto near =
        static_cast<double>(std::ranges::count_if(lengths, [&](double length) { return length <= reach; }));
    const double time = static_cast<double>(cost.per_row) * near * (1.0 + static_cast<double>(used) / all) +
                        pair_cost(features) * pairs_with(all - near, all);
    if (time < least_time) std::tie(least_time, best.degree_, best.reach_) = std::tuple(time, degree, reach);
  }
  if (best.degree_ == 0) return {};
  for (double& length : lengths) length = length <= best.reach_ ? 0.0 : 1.0;
  best.far_ = std::move(lengths);
  return best;
}

std::string SeriesProduct::label() const {
  return fmt::format("degree {}, {} far", degree_, std::ranges::count(far_, 1.0));
}

RowVector SeriesProduct::among(const Context& context, const std::vector<Index>& listed,
                               std::span<const double> vector) const {
  const GaussianSeries series(rows_->columns(), degree_, reach_);
  std::vector<Index> used = listed;
  std::erase_if(used, [&](Index row) { return vector[row] == 0.0; });
  if (used.empty()) return RowVector(listed.size());
  const RowVector weights = items_at(vector, used);
  Matrix scratch;
  context.comm.all_or_none([&] {
    scratch = Matrix(context.threads, GaussianSeries::cost(rows_->columns(), degree_).scratch_values);
  });

  std::vector<double> moments =
      FeatureBlocks(context, select_rows(rows_, used), map_, /*keep=*/false)
          .sum(context, series.size(), [&](const FeatureBlock& block, std::span<double> terms) {
            series.add_moments(block.features, &weights[block.rows.begin], &scratch(block.thread, 0),
                               terms.data());
          });
  series.weigh(moments);
  return gather_row_values(context, {context, select_rows(rows_, listed), map_, /*keep=*/false},
                           [&](const FeatureBlock& block, double* out) {
                             series.evaluate(block.features, moments.data(), &scratch(block.thread, 0), out);
                           });
}

Index SeriesProduct::bytes(const Context& context, Index rows, Index features) {
  if (features > most_series_features || rows < fewest_series_rows) return 0;
  constexpr Index row_vectors = 6;
  constexpr Index blocks_bytes = Index{1} << 20;
  return row_vectors * rows * Index{sizeof(double)} +
         context.comm.max(context.threads) * (most_series_scratch_bytes + blocks_bytes);
}

}  // namespace mmdkit::weighting

#include "analyses/twosample/sums/kernel_plan.hpp"

#include <cmath>

#include "analyses/twosample/faster/faster.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::twosample {

KernelPlan::KernelPlan(const KernelOptions& options) {
  const bool median = traits(options.kind).has_bandwidth() && !options.bandwidth;
  entries_.push_back({contrast_kernel(options), median ? Bandwidth::median : Bandwidth::given});
}

KernelPlan::KernelPlan(const SweepOptions& options) {
  for (const KernelKind kind : options.kernels) {
    const auto at = [&](double bandwidth) {
      return contrast_kernel(
          {kind, bandwidth, options.degree, options.offset, options.distance, options.gamma});
    };
    if (!traits(kind).has_bandwidth()) {
      entries_.push_back({at(1.0)});
      continue;
    }
    for (const double bandwidth : options.bandwidths) entries_.push_back({at(bandwidth)});
    for (Index i = 0; options.bandwidths.empty() && i < options.grid; ++i) {
      const double place =
          options.grid == 1 ? 0.5 : static_cast<double>(i) / static_cast<double>(options.grid - 1);
      entries_.push_back({at(1.0), Bandwidth::grid, place});
    }
  }
}

void KernelPlan::append(const KernelPlan& other) {
  entries_.insert(entries_.end(), other.entries_.begin(), other.entries_.end());
}

std::set<Geometry> KernelPlan::geometries() const {
  std::set<Geometry> needed;
  for (const Entry& entry : entries_) needed.insert(entry.kernel.geometry());
  return needed;
}

Index KernelPlan::sample_rows(bool may_round) const {
  Index rows = 0;
  for (const Entry& entry : entries_) {
    if (entry.bandwidth != Bandwidth::given) return median_rows;
    if (may_round && traits(entry.kernel.kind).is_bounded()) rows = rounding_probe_rows;
  }
  return rows;
}

std::vector<PassKernel> KernelPlan::settle(const Context& context, DistanceSample& sample) const {
  std::vector<PassKernel> kernels;
  for (auto [kernel, bandwidth, place] : entries_) {
    if (bandwidth != Bandwidth::given) kernel.bandwidth = median_bandwidth(context, sample);
    if (bandwidth == Bandwidth::grid) {
      const double narrowest = 0.5 * sample.quantile(0.01);
      kernel.bandwidth = narrowest * std::pow(2.0 * sample.quantile(0.95) / narrowest, place);
    }
    kernels.push_back({kernel, rounds_well(kernel, sample)});
  }
  return kernels;
}

std::vector<Measurement> measure_all(const Context& context, const TileMaker& make_tiles,
                                     const MeasureRequest& request, std::vector<PassKernel> kernels) {
  const bool rounding = may_round(request.design, request.labelings.count);
  for (PassKernel& kernel : kernels) kernel.rounded = kernel.rounded && rounding;
  return by_geometry(kernels, [&](std::span<const PassKernel> part, Index /*first*/) {
    return measure(context, *make_tiles(part.front().kernel.geometry()), request, part);
  });
}

std::vector<Measurement> measure_rows(const Context& context, const SourcePointer& rows,
                                      const MeasureRequest& request, const KernelPlan& plan,
                                      const PermutationOptions& options) {
  if (is_faster_test(options)) {
    const Context rest = context.holding(rows->held_bytes());
    DistanceSample sample;
    if (const Index count = plan.sample_rows(/*may_round=*/false); count > 0) {
      const Metric metric = make_metric(context, *rows, *plan.geometries().begin(), options.precision);
      sample = sample_distances(rest, rows, metric, options.seed, count);
    }
    return measure_faster(rest, rows, request, plan.settle(context, sample), options);
  }
  const Index labelings = request.labelings.count;
  const Context rest =
      context.holding(rows->held_bytes() +
                      kernel_sums_bytes(context, Grid(rows->rows(), rows->columns()), labelings, plan.size(),
                                        Subgroups::are_needed(request.design), request.is_distributed()));
  const auto metric = [&](Geometry geometry) {
    return make_metric(context, *rows, geometry, options.precision);
  };
  TilesAndSample first = tiles_and_sample(rest, rows, metric(*plan.geometries().begin()), options.seed,
                                          plan.sample_rows(may_round(request.design, labelings)));
  const TileMaker make_tiles = [&](Geometry geometry) {
    return first.tiles ? std::move(first.tiles) : row_tiles(rest, rows, metric(geometry));
  };
  return measure_all(context, make_tiles, request, plan.settle(context, first.sample));
}

Index measure_bytes(const Context& context, const SourceShape& rows, const KernelPlan& plan,
                    const PermutationOptions& options, bool has_subgroups) {
  Index tiles = 0;
  for (const Geometry geometry : plan.geometries())
    tiles = std::max(tiles, least_tile_bytes(context, rows, geometry, options.precision));
  if (options.landmarks > 0)
    return landmark_test_bytes(context, rows, *plan.geometries().begin(), options, has_subgroups);
  if (options.bins > 0) return tiles + bins_bytes(context, rows, plan.size(), options);
  return tiles + distance_sample_bytes(std::min(rows.rows, plan.sample_rows(/*may_round=*/true))) +
         kernel_sums_bytes(context, Grid(rows.rows, rows.columns), options.permutations + 1, plan.size(),
                           has_subgroups);
}

}  // namespace mmdkit::twosample

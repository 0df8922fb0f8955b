#include "analyses/twosample/sums/kernel_plan.hpp"

#include <cmath>

#include "analyses/twosample/faster/faster.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit {

KernelPlan::KernelPlan(const KernelOptions& options) {
  const bool median = traits(options.kind).has_bandwidth() && !options.bandwidth;
  entries_.push_back({contrast_kernel(options), median ? Bandwidth::median : Bandwidth::given});
}

KernelPlan::KernelPlan(const SweepOptions& options) {
  for (const KernelKind kind : options.kernels) {
    const auto at = [&](double bandwidth) {
      return contrast_kernel({kind, bandwidth, options.degree, options.offset});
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

std::vector<Geometry> KernelPlan::geometries() const {
  std::vector<Geometry> needed;
  for (const Geometry geometry : all_geometries) {
    const auto uses = [&](const Entry& entry) { return entry.kernel.geometry() == geometry; };
    if (std::any_of(entries_.begin(), entries_.end(), uses)) needed.push_back(geometry);
  }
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
                                     const MeasureRequest& request, std::span<const PassKernel> kernels) {
  const bool rounding = may_round(request.design, request.labelings.count());
  std::vector<Measurement> results(kernels.size());
  for (const Geometry geometry : all_geometries) {
    std::vector<PassKernel> part;
    std::vector<std::size_t> places;
    for (std::size_t k = 0; k < kernels.size(); ++k) {
      if (kernels[k].kernel.geometry() != geometry) continue;
      part.push_back({kernels[k].kernel, rounding && kernels[k].rounded});
      places.push_back(k);
    }
    if (part.empty()) continue;
    std::vector<Measurement> found = measure(context, *make_tiles(geometry), request, part);
    for (std::size_t i = 0; i < places.size(); ++i) results[places[i]] = std::move(found[i]);
  }
  return results;
}

std::vector<Measurement> measure_rows(const Context& context, const SourcePointer& rows,
                                      const MeasureRequest& request, const KernelPlan& plan,
                                      const PermutationOptions& options) {
  if (is_faster_test(options)) {
    const Context rest = context.holding(rows->held_bytes());
    DistanceSample sample;
    if (const Index count = plan.sample_rows(/*may_round=*/false); count > 0) {
      const Metric metric = make_metric(context, *rows, Geometry::squared_distance, options.precision);
      sample = sample_distances(rest, rows, metric, options.seed, count);
    }
    return measure_faster(rest, rows, request, plan.settle(context, sample), options);
  }
  const Index labelings = request.labelings.count();
  const Context rest =
      context.holding(rows->held_bytes() + measure_bytes(context, *rows, labelings, plan.size()));
  const auto metric = [&](Geometry geometry) {
    return make_metric(context, *rows, geometry, options.precision);
  };
  TilesAndSample first = tiles_and_sample(rest, rows, metric(plan.geometries().front()), options.seed,
                                          plan.sample_rows(may_round(request.design, labelings)));
  const TileMaker make_tiles = [&](Geometry geometry) {
    return first.tiles ? std::move(first.tiles) : row_tiles(rest, rows, metric(geometry));
  };
  return measure_all(context, make_tiles, request, plan.settle(context, first.sample));
}

}  // namespace mmdkit

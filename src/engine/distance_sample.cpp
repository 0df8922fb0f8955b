#include "engine/distance_sample.hpp"

#include <cassert>
#include <cmath>

#include "base/random.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit {
namespace {

/// The non-zero squared distances between the chosen rows, which are ascending, in no set order.
std::vector<double> collect(const Context& context, TileSource& tiles, const std::vector<Index>& chosen) {
  const auto within = [&](Range rows) {
    return std::span(std::lower_bound(chosen.begin(), chosen.end(), rows.begin),
                     std::lower_bound(chosen.begin(), chosen.end(), rows.end));
  };
  std::vector<std::vector<double>> found(context.threads);
  visit_tiles(context, tiles, [&](const VisitedTile& job) {
    const Tile& pairs = job.pairs;
    const auto columns = within(job.columns);
    auto* const first = reinterpret_cast<double*>(job.scratch);
    double* last = first;
    for (const Index row : within(job.rows)) {
      for (const Index column : columns) {
        if (pairs.diagonal && column <= row) continue;
        *last = pairs.at(row - job.rows.begin, column - job.columns.begin);
        if (*last > 0.0) ++last;
      }
    }
    found[job.thread].insert(found[job.thread].end(), first, last);
  });
  for (int thread = 1; thread < context.threads; ++thread)
    found[0].insert(found[0].end(), found[thread].begin(), found[thread].end());
  return context.comm.concatenate(std::move(found[0]));
}

std::vector<double> collect_afresh(const Context& context, const SourcePointer& rows, const Metric& metric,
                                   const std::vector<Index>& chosen) {
  return collect(context, *row_tiles(context, select_samples(rows, chosen, metric.geometry), metric),
                 indices({0, std::ssize(chosen)}));
}

/// Up to `count` rows that differ from row `common`. The root looks alone, since this is seldom needed.
std::vector<Index> rows_unlike(const Context& context, const RowSource& rows, Index common, Index count,
                               Stream& random) {
  std::vector<Index> unlike;
  context.comm.on_root([&] {
    const Range features{0, rows.columns()};
    Matrix reference(1, rows.columns());
    rows.read({&common, 1}, features, reference.view());
    Matrix block(divide_up(Index{1} << 18, rows.columns()), rows.columns());
    for (const Range part : runs_of({0, rows.rows()}, block.rows())) {
      rows.read(indices(part), features, block.view().row_block({0, part.size()}));
      for (Index i = 0; i < part.size(); ++i) {
        if (!std::ranges::equal(block.row(i), reference.row(0))) unlike.push_back(part.begin + i);
      }
    }
    random.shuffle(std::span(unlike));
    unlike.resize(std::min(count, std::ssize(unlike)));
  });
  context.comm.broadcast(unlike);
  return unlike;
}

}  // namespace

double DistanceSample::quantile(double probability) {
  if (empty()) return 1.0;
  if (known_quantiles_.contains(probability)) return known_quantiles_[probability];
  const double position = probability * static_cast<double>(squared_.size() - 1);
  const double weight = position - std::floor(position);
  const auto below = squared_.begin() + static_cast<Index>(position);
  std::nth_element(squared_.begin(), below, squared_.end());
  const double above = weight == 0.0 ? *below : *std::min_element(below + 1, squared_.end());
  return known_quantiles_[probability] = std::lerp(std::sqrt(*below), std::sqrt(above), weight);
}

DistanceSample sample_distances(const Context& context, const SourcePointer& rows, const Metric& metric,
                                std::uint64_t seed, Index count, TileSource* all_tiles) {
  assert(is_distance(metric.geometry));  // The quantiles take roots.
  Stream random(seed, "bandwidth");
  std::vector<Index> chosen = random.choose(rows->rows(), count);
  const bool whole = std::ssize(chosen) == rows->rows();
  std::vector<double> squared = all_tiles != nullptr && (whole || all_tiles->keeps_tiles())
                                    ? collect(context, *all_tiles, chosen)
                                    : collect_afresh(context, rows, metric, chosen);
  if (squared.empty() && !whole) {
    const std::vector<Index> unlike = rows_unlike(context, *rows, chosen.front(), count / 2, random);
    std::copy(unlike.begin(), unlike.end(), chosen.begin());
    std::sort(chosen.begin(), chosen.end());
    if (!unlike.empty()) squared = collect_afresh(context, rows, metric, chosen);
  }
  return DistanceSample(std::move(squared));
}

double median_bandwidth(const Context& context, DistanceSample& sample) {
  if (sample.empty())
    context.log->warn("all rows are equal, so there is no median distance; the bandwidth is set to 1");
  return sample.quantile(0.5);
}

Kernel settle_kernel(const Context& context, const SourcePointer& rows, const KernelOptions& options,
                     std::uint64_t seed) {
  Kernel kernel = kernel_of(options);
  if (traits(kernel.kind).has_bandwidth() && !options.bandwidth) {
    DistanceSample sample =
        sample_distances(context, rows, make_metric(context, *rows, kernel.geometry()), seed);
    kernel.bandwidth = median_bandwidth(context, sample);
  }
  return kernel;
}

TilesAndSample tiles_and_sample(const Context& context, const SourcePointer& rows, const Metric& metric,
                                std::uint64_t seed, Index count, bool for_many_passes) {
  count = std::min(count, rows->rows());
  const Context rest = context.holding(distance_sample_bytes(count));
  const bool can_keep = check_row_tiles(rest, *rows, metric);
  // Writing a distance to memory and reading it back costs about as much as 20 features of computing it.
  const bool keep =
      can_keep && (for_many_passes || (rows->rows() <= 6 * count &&
                                       20 * rows->rows() * rows->rows() < count * count * rows->columns()));
  TilesAndSample result;
  if (keep || count == rows->rows()) result.tiles = row_tiles(rest, rows, metric, keep);
  if (count > 0) result.sample = sample_distances(rest, rows, metric, seed, count, result.tiles.get());
  if (!result.tiles) result.tiles = row_tiles(rest, rows, metric);
  return result;
}

}  // namespace mmdkit

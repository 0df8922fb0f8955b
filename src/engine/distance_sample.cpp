#include "engine/distance_sample.hpp"

#include <bit>
#include <cassert>
#include <cmath>

#include "base/random.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit {
namespace {

constexpr double fewest_neighbours = 3.0;

/// `places` has the row of the tiles that each chosen row is. The distances come in no set order.
DistanceSample collect(const Context& context, TileSource& tiles, const SampledRows& chosen, RowList places) {
  const auto within = [&](Range rows) {
    return Range{std::ranges::lower_bound(places, rows.begin) - places.begin(),
                 std::ranges::lower_bound(places, rows.end) - places.begin()};
  };
  struct Found {
    std::vector<double> squared;
    std::vector<double> within_units;
    Index ties = 0;
  };
  std::vector<Found> found(context.threads);
  visit_tiles(context, tiles, [&](const VisitedTile& job) {
    const Range rows = within(job.rows);
    const Range columns = within(job.columns);
    Found& own = found[job.thread];
    auto* const first = reinterpret_cast<double*>(job.scratch);
    double* last = first;
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = job.pairs.diagonal ? i + 1 : columns.begin; j < columns.end; ++j) {
        if (!chosen.strata.empty() && chosen.strata[i] != chosen.strata[j]) continue;
        const double squared = job.pairs.at(places[i] - job.rows.begin, places[j] - job.columns.begin);
        const bool is_one_unit = !chosen.units.empty() && chosen.units[i] == chosen.units[j];
        if (squared > 0.0) {
          *last++ = squared;
          if (is_one_unit) own.within_units.push_back(squared);
        } else if (!is_one_unit) {
          ++own.ties;
        }
      }
    }
    own.squared.insert(own.squared.end(), first, last);
  });
  Found& all = found.front();
  for (const Found& own : std::span(found).subspan(1)) {
    all.squared.insert(all.squared.end(), own.squared.begin(), own.squared.end());
    all.within_units.insert(all.within_units.end(), own.within_units.begin(), own.within_units.end());
    all.ties += own.ties;
  }
  std::vector<double> squared = context.comm.concatenate(std::move(all.squared));
  return {std::move(squared), context.comm.concatenate(std::move(all.within_units)),
          context.comm.sum(all.ties)};
}

DistanceSample collect_afresh(const Context& context, const SourcePointer& rows, const Metric& metric,
                              const SampledRows& chosen) {
  return collect(context, *row_tiles(context, select_samples(rows, chosen.rows, metric.geometry), metric),
                 chosen, indices({0, std::ssize(chosen.rows)}));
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

Index DistanceSample::scales_below(double bandwidth, double others) const {
  // Counts do not depend on the order of the distances. Each octave of r^2 / sigma^2 has 1,024 classes.
  constexpr int dropped_bits = 42;
  static constexpr double least = 0x1p-26;
  static constexpr double largest = 0x1p8;
  const auto class_of = [](double ratio) {
    return (std::bit_cast<Index>(std::clamp(ratio, least, largest)) - std::bit_cast<Index>(least)) >>
           dropped_bits;
  };
  std::vector<std::int32_t> counts(class_of(largest) + 1);
  const double unit = 1.0 / bandwidth;
  for (const double squared : squared_) ++counts[class_of(squared * unit * unit)];
  for (const double squared : within_units_) --counts[class_of(squared * unit * unit)];

  // sums[n] is the sum of k^(2^n), so scale s has its values at 2 s and their squares at 2 s + 1.
  std::array<double, 2 * most_scales + 2> sums{};
  for (Index number = 0; number < std::ssize(counts); ++number) {
    if (counts[number] == 0) continue;
    double power =
        std::exp(-0.5 * std::bit_cast<double>(std::bit_cast<Index>(least) + (number << dropped_bits)));
    for (std::size_t n = 0; n < sums.size() && power > 1e-300; ++n, power *= power)
      sums[n] += counts[number] * power;
  }
  const auto ties = static_cast<double>(ties_);
  const double pairs = ties + static_cast<double>(squared_.size() - within_units_.size());
  for (Index scale = 1; scale <= most_scales; ++scale) {
    const double mean = (ties + sums[2 * scale]) / pairs;
    const double mean_square = (ties + sums[2 * scale + 1]) / pairs;
    const bool saw_only_ties = sums[2 * scale - 2] < 0.01 * ties;
    if (saw_only_ties || !(mean > 1e-100) || others * mean * mean < fewest_neighbours * mean_square)
      return scale - 1;
  }
  return most_scales;
}

SampledRows sample_rows(Index rows, std::uint64_t seed, Index count) {
  return {Stream(seed, "bandwidth").choose(rows, count)};
}

DistanceSample sample_distances(const Context& context, const SourcePointer& rows, const Metric& metric,
                                const SampledRows& chosen, TileSource* all_tiles) {
  assert(is_distance(metric.geometry));  // The quantiles take roots.
  const Index count = std::ssize(chosen.rows);
  const bool whole = count == rows->rows();
  DistanceSample sample = all_tiles != nullptr && (whole || all_tiles->keeps_tiles())
                              ? collect(context, *all_tiles, chosen, chosen.rows)
                              : collect_afresh(context, rows, metric, chosen);
  if (!sample.empty() || (whole && chosen.strata.empty())) return sample;

  Stream random(0, "unlike rows");
  const std::vector<Index> unlike = rows_unlike(context, *rows, chosen.rows.front(), count / 2, random);
  if (unlike.empty()) return sample;
  SampledRows mixed{chosen.rows};
  std::ranges::copy(unlike, mixed.rows.end() - std::ssize(unlike));
  std::ranges::sort(mixed.rows);
  return collect_afresh(context, rows, metric, mixed);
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
    DistanceSample sample = sample_distances(context, rows, make_metric(context, *rows, kernel.geometry()),
                                             sample_rows(rows->rows(), seed));
    kernel.bandwidth = median_bandwidth(context, sample);
  }
  return kernel;
}

TilesAndSample tiles_and_sample(const Context& context, const SourcePointer& rows, const Metric& metric,
                                const SampledRows& chosen, bool for_many_passes) {
  const Index count = std::ssize(chosen.rows);
  const Context rest = context.holding(distance_sample_bytes(count));
  const bool can_keep = check_row_tiles(rest, *rows, metric);
  // Writing a distance to memory and reading it back costs about as much as 20 features of computing it.
  const bool keep =
      can_keep && (for_many_passes || (rows->rows() <= 6 * count &&
                                       20 * rows->rows() * rows->rows() < count * count * rows->columns()));
  TilesAndSample result;
  if (keep || count == rows->rows()) result.tiles = row_tiles(rest, rows, metric, keep, chosen.is_shuffled);
  if (count > 0) result.sample = sample_distances(rest, rows, metric, chosen, result.tiles.get());
  if (!result.tiles) result.tiles = row_tiles(rest, rows, metric, /*keep=*/false, chosen.is_shuffled);
  return result;
}

}  // namespace mmdkit

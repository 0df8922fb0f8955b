#include "analyses/twosample/measure_rows.hpp"

#include <map>

#include "analyses/twosample/bins/bin_draws.hpp"
#include "analyses/twosample/landmarks/landmark_test.hpp"
#include "analyses/twosample/views/views.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/landmarks/landmarks.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index max_bins = 1024;
/// With subjects, every rank holds the mean features of each unit.
constexpr Index max_landmark_units = 20'000;

/// The option's value, once it is 0 where rows cannot be binned unasked.
Index bins_option(const KernelPlan& plan, const PermutationOptions& options, bool has_subjects) {
  const bool can_bin = has_subjects || (options.landmarks == 0 && !is_given(*plan.geometries().begin()));
  return can_bin ? options.bins : std::max<Index>(options.bins, 0);
}

std::optional<Bins> bins_of(const Design& design, const KernelPlan& plan, const PermutationOptions& options) {
  if (const auto obstacle = faster_test_obstacle(design, options)) throw usage_error("{}", *obstacle);
  if ((options.bins > 0 || options.landmarks > 0) && is_given(*plan.geometries().begin())) {
    throw usage_error("{} needs the rows themselves; leave it out for a precomputed kernel or distance",
                      options.bins > 0 ? "--bins" : "--landmarks");
  }
  const auto sizes =
      BinSizes::of(design, bins_option(plan, options, design.has_subjects()), options.permutations);
  return sizes ? std::optional(Bins(design, *sizes, options.seed)) : std::nullopt;
}

/// The rows behind the bandwidths, at their places in the pass.
SampledRows sampled_rows(const MeasureRequest& request, const KernelPlan& plan, std::uint64_t seed) {
  SampledRows chosen = sample_rows(request.design.rows(), seed, plan.sample_rows());
  if (plan.views().are_several()) mark_compared_pairs(request.design, chosen);
  if (request.bins == nullptr) return chosen;
  const std::vector<Index> places = request.bins->places_of(request.design, chosen.rows);
  std::vector<Index> order = indices({0, std::ssize(places)});
  std::ranges::sort(order, {}, [&](Index i) { return places[i]; });
  return {items_at(places, order), items_at(chosen.strata, order), items_at(chosen.units, order),
          /*is_shuffled=*/true};
}

/// Copies the pairs that the request wants from the tiles, if that is quicker than to compute them again.
/// Returns their bytes.
Index copy_wanted_pairs(const Context& context, const PooledRows& rows, Geometry geometry, TileSource& tiles,
                        const MeasureRequest& request) {
  if (request.wanted == nullptr || rows.known != nullptr || !tiles.keeps_tiles() || context.comm.size() > 1)
    return 0;
  auto& [wanted, known] = *request.wanted;
  const Index bytes = std::ssize(wanted) * std::ssize(wanted) * Index{sizeof(double)};
  if (4 * bytes > context.memory_bytes - tiles.held_bytes()) return 0;
  known[geometry] = {
      make_metric(context, *rows.centred_on, geometry, rows.precision),
      pair_table(context, tiles,
                 request.bins != nullptr ? request.bins->places_of(request.design, wanted) : wanted)};
  return bytes;
}

/// Collective. The memory of the kernels' draws, for so many bins or for none.
Index draws_bytes(const Context& context, const Grid& grid, const DrawsSize& size, Index bins) {
  return bins > 0 ? bin_draws_bytes(context, grid, size, bins) : kernel_sums_bytes(context, grid, size);
}

Index tile_bytes(const Context& context, const SourceShape& rows, const KernelPlan& plan,
                 Precision precision) {
  Index tiles = 0;
  for (const Geometry geometry : plan.geometries())
    tiles = std::max(tiles, least_tile_bytes(context, rows, geometry, precision));
  return tiles + distance_sample_bytes(std::min(rows.rows, plan.sample_rows()));
}

}  // namespace

void validate_permutation_test(const PermutationOptions& options) {
  validate_landmarks(options.landmarks);
  if (options.bins != 0 && options.bins != PermutationOptions::automatic_bins &&
      (options.bins < 2 || options.bins > max_bins)) {
    throw usage_error("--bins is {}; give auto, 0, or a number from 2 to {}, such as 64", options.bins,
                      with_commas(max_bins));
  }
  if (options.landmarks > 0 && options.bins > 0)
    throw usage_error("--bins and --landmarks are two different faster tests; keep one");
  if (options.landmarks > 0 && options.precision == Precision::float32)
    throw usage_error(
        "landmarks need double precision; leave out --precision single, or use fewer --landmarks for speed");
  validate(options);
}

std::optional<std::string> faster_test_obstacle(const Design& design, const PermutationOptions& options) {
  if (options.landmarks > 0 && design.has_subjects() && design.units() > max_landmark_units) {
    return fmt::format(
        "--landmarks takes at most {} subjects, counted once for each group, and there are {}; leave it out",
        with_commas(max_landmark_units), with_commas(design.units()));
  }
  if (options.bins <= 0) return {};
  const char* noun = design.has_subjects() ? "subject" : "row";
  if (options.bins > design.units()) {
    return fmt::format("--bins is {}, and there are only {}; leave it out", options.bins,
                       count_of(design.units(), noun));
  }
  const Index size = design.units() / options.bins;
  if (const Index smaller = std::min(design.m_units(), design.n_units()); smaller < size) {
    return fmt::format("a sample of {} does not fill one bin of {}; give more --bins, or leave it out",
                       count_of(smaller, noun), with_commas(size));
  }
  const bool fills_bins = BinSizes::of(design, options.bins, 1).value().permuted() > 0;
  if (fills_bins && design.stratum_count() <= options.bins) return {};
  return fmt::format("the strata are too small for bins of {}; give more --bins, or leave it out",
                     count_of(size, noun));
}

TestLabelings::TestLabelings(const Design& design, const KernelPlan& plan, const PermutationOptions& options,
                             Index stop_after)
    : bins_(bins_of(design, plan, options)),
      labelings_(bins_ ? bins_->design : design, options.permutations, options.seed, stop_after,
                 plan.views().suiting(design, 1).are_several() ? pilot_draws : 0) {}

std::vector<Measurement> measure_rows(const Context& context, const PooledRows& rows,
                                      const MeasureRequest& request, const KernelPlan& plan,
                                      const PermutationOptions& options) {
  const Design& design = request.design;
  const Labelings& labelings = request.labelings;
  const Geometry first_geometry = *plan.geometries().begin();
  Context rest = context.holding(rows.held_bytes());
  if (options.landmarks > 0) return measure_on_landmarks(rest, rows.values, request, plan, options);

  const SourceShape shape = rows.values->shape();
  const Views views =
      labelings.count > 0 ? plan.views().suiting(design, shape.columns) : Views{ViewKind::kernel};
  const Index bins = request.bins != nullptr ? request.bins->count() : 0;
  const Index batch =
      labelings.enough_reached > 0 ? std::min(labelings.count, most_in_sequential_batch) : labelings.count;
  const DrawsSize size{batch + labelings.pilot, plan.size(), views.has(ViewKind::scales) ? most_scales : 0,
                       design.has_strata() || design.has_subjects(), request.is_distributed()};
  const Index for_views = views_bytes(context, shape, views, bins > 0 ? bins : shape.rows, size.labelings);
  rest = rest.holding(draws_bytes(context, Grid(shape.rows, shape.columns), size, bins) + for_views);
  // Scales that have no room beside the first take further passes.
  const Index scale_bytes = std::max<Index>(1, bin_pairs_bytes(bins));
  const Index spare_bytes = rest.memory_bytes - tile_bytes(context, shape, plan, rows.precision);
  const Index further_scales = std::clamp<Index>(spare_bytes / 2 / scale_bytes, 0, size.scales);
  rest = rest.holding(further_scales * scale_bytes);

  const PooledRows in_order = bins > 0 ? rows.select(request.bins->order, first_geometry) : rows;
  auto [tiles, sample] = in_order.tiles(rest, first_geometry, sampled_rows(request, plan, options.seed));
  const std::vector<Kernel> kernels = plan.settle(context, sample);
  const Index others = shape.rows / large_strata(design) - 1;
  const Index scales =
      size.scales > 0 ? sample.scales_below(kernels.back().bandwidth, static_cast<double>(others)) : 0;
  sample = {};
  rest = rest.holding(copy_wanted_pairs(rest, rows, first_geometry, *tiles, request));
  const auto draws_of = [&](std::unique_ptr<TileSource> source, KernelList list) {
    return bins > 0 ? bin_draws(std::move(source), request, std::move(list), 1 + further_scales)
                    : row_draws(std::move(source), request, std::move(list));
  };
  if (views.are_several()) {
    const Context beside_tiles = rest.holding((bins > 0 ? 0 : tiles->held_bytes()) - for_views);
    return measure_views(beside_tiles, *draws_of(std::move(tiles), {kernels, plan.size() - 1, scales}),
                         rows.values, request, views, scales, options.seed);
  }

  // There is one pass for each geometry.
  std::map<Geometry, std::vector<Index>> numbers;
  for (Index k = 0; k < plan.size(); ++k) numbers[kernels[k].geometry()].push_back(k);
  std::vector<Measurement> results(kernels.size());
  for (const auto& [geometry, chosen] : numbers) {
    if (!tiles) tiles = in_order.tiles(rest, geometry, {.is_shuffled = bins > 0}).tiles;
    std::vector<Measurement> found = draws_of(std::exchange(tiles, nullptr),
                                              {.kernels = items_at(kernels, chosen), .first = chosen.front()})
                                         ->measure(context);
    for (std::size_t i = 0; i < chosen.size(); ++i) results[chosen[i]] = std::move(found[i]);
  }
  return results;
}

TestShape TestShape::of(const SourceShape& rows, const Factor& strata, const Factor& subjects,
                        bool is_sequential) {
  return {rows, !strata.empty() || !subjects.empty(), std::min(rows.rows, 2 * std::ssize(subjects.levels)),
          is_sequential};
}

Index measure_bytes(const Context& context, const TestShape& shape, const KernelPlan& plan,
                    const PermutationOptions& options) {
  const SourceShape& rows = shape.rows;
  const bool has_views = options.permutations > 0 && plan.views().are_several();
  const Index draws =
      shape.is_sequential && options.permutations > 0 ? most_in_sequential_batch : options.permutations + 1;
  const DrawsSize size{draws + (has_views ? pilot_draws : 0), plan.size(),
                       has_views && plan.views().has(ViewKind::scales) ? most_scales : 0, shape.has_subgroups,
                       shape.is_distributed};
  const auto bytes_with = [&](Index bins) {
    return draws_bytes(context, Grid(rows.rows, rows.columns), size, bins) +
           (has_views ? views_bytes(context, rows, plan.views(), bins > 0 ? bins : rows.rows, size.labelings)
                      : 0);
  };
  // Without the design, both ways may have to be allowed for.
  const Index option = options.permutations > 0 ? bins_option(plan, options, shape.units > 0) : 0;
  const bool by_units = options.permutations > 0 && shape.units > 0;
  const bool is_binned = shape.is_binned || option > 0 || (by_units && shape.units <= most_unbinned_units) ||
                         (option < 0 && !shape.has_subgroups && rows.rows > most_unbinned_rows);
  const Index bins =
      option > 0 ? rows.rows / std::max<Index>(1, rows.rows / option) + (shape.has_subgroups ? 3 * option : 2)
      : by_units ? std::min(shape.units, most_unbinned_units)
      : option < 0 && rows.rows > most_unbinned_rows_of_long_tests ? most_automatic_bins
                                                                   : 0;
  if (options.landmarks > 0) {
    return landmark_test_bytes(context, rows, *plan.geometries().begin(), options, shape.has_subgroups) +
           (bins > 0 ? bin_draws_bytes(context, Grid(bins, 1), size, bins) : 0);
  }
  const Index kept_bytes = shape.is_sequential ? (plan.size() + size.scales + 4) *
                                                     std::min(most_kept_draws, 10 * options.permutations) *
                                                     Index{sizeof(double)}
                                               : 0;
  return tile_bytes(context, rows, plan, options.precision) + kept_bytes +
         std::max(bytes_with(std::min(bins, rows.rows + 2)), is_binned ? 0 : bytes_with(0));
}

}  // namespace mmdkit::twosample

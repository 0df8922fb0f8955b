#include "analyses/twosample/sweep.hpp"

#include <cmath>

#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/test.hpp"
#include "base/error.hpp"

namespace mmdkit {
namespace {

constexpr Index max_bandwidths = 1000;

/// How extreme a labelling is under one kernel.
struct Standing {
  Index at_least = std::numeric_limits<Index>::max();  ///< p times the number of labelings.
  double z = 0.0;

  [[nodiscard]] bool beats(const Standing& other) const {
    return at_least < other.at_least || (at_least == other.at_least && z > other.z);
  }
};

/// Also returns by how much two values of z may differ and still be a tie.
std::vector<Standing> standings(const NullDraws& draws, double& z_tolerance) {
  const std::vector<double>& values = draws.statistics;
  std::vector<double> sorted = values;
  std::sort(sorted.begin(), sorted.end());
  const NullDraws z = draws.standardised();
  z_tolerance = z.tolerance;

  std::vector<Standing> result;
  result.reserve(values.size());
  for (std::size_t b = 0; b < values.size(); ++b) {
    const auto first_tie = std::lower_bound(sorted.begin(), sorted.end(), values[b] - draws.tolerance);
    result.push_back({sorted.end() - first_tie, z.statistics[b]});
  }
  return result;
}

}  // namespace

void validate(const SweepOptions& options) {
  check_faster_test(static_cast<const PermutationOptions&>(options));
  validate(static_cast<const PermutationOptions&>(options));
  validate(KernelOptions{.degree = options.degree, .offset = options.offset});
  for (const double bandwidth : options.bandwidths) validate_bandwidth(bandwidth);
  const Index count = options.bandwidths.empty() ? options.grid : std::ssize(options.bandwidths);
  if (count < 1 || count > max_bandwidths) {
    throw usage_error("the grid has {} bandwidths; give from 1 to {} with --grid or --bandwidths", count,
                      max_bandwidths);
  }
  if (options.kernels.empty())
    throw usage_error("there is no kernel to sweep; name one or more with --kernel");
  if (std::count(options.kernels.begin(), options.kernels.end(), KernelKind::precomputed) > 0) {
    throw usage_error("a precomputed kernel has no bandwidth to sweep; use `mmdkit test`");
  }
  if (!options.bandwidths.empty() &&
      std::ranges::none_of(options.kernels, &KernelTraits::has_bandwidth, traits)) {
    throw usage_error("none of these kernels has a bandwidth; leave out --bandwidths, or add {}",
                      kernels_where(&KernelTraits::has_bandwidth));
  }
}

Search adjust_for_search(std::span<const Measurement> measurements) {
  std::vector<Standing> best(measurements.front().draws.statistics.size());
  std::vector<Standing> observed;
  Search search;
  for (const Measurement& measurement : measurements) {
    double z_tolerance = 0.0;
    const std::vector<Standing> all = standings(measurement.draws, z_tolerance);
    if (all[0].beats(best[0])) search.best = std::ssize(observed);
    for (std::size_t b = 0; b < all.size(); ++b) {
      if (all[b].beats(best[b])) best[b] = all[b];
    }
    observed.push_back({all[0].at_least, all[0].z - z_tolerance});
  }
  for (const Standing& standing : observed) {
    const auto as_extreme = std::count_if(best.begin(), best.end(),
                                          [&](const Standing& other) { return !standing.beats(other); });
    search.p_adjusted.push_back(static_cast<double>(as_extreme) / static_cast<double>(best.size()));
  }
  return search;
}

SweepResult sweep(const Context& context, const TwoSamples& samples, const SweepOptions& options) {
  validate(options);
  const Design design = checked_design(context, samples);
  const TestLabelings labelings(design, options, options.permutations);
  const std::vector<Measurement> found =
      measure_rows(context, samples.rows, {design, *labelings, default_contrast(design), options.alpha},
                   KernelPlan(options), options);

  SweepResult result{design.sizes(samples.rows->columns()), {.alpha = options.alpha}};
  for (const Measurement& measurement : found) result.sweep.push_back({measurement.estimate});
  if (labelings->count() == 0) return result;
  const Search search = adjust_for_search(found);
  for (std::size_t k = 0; k < found.size(); ++k) {
    result.sweep[k].p_value = found[k].draws.p_value();
    result.sweep[k].p_adjusted = search.p_adjusted[k];
    result.sweep[k].reject = rejects(search.p_adjusted[k], options.alpha);
    result.sweep[k].null_statistics = found[k].draws.permuted();
  }
  result.best = search.best;
  const double p_value = *std::min_element(search.p_adjusted.begin(), search.p_adjusted.end());
  static_cast<Verdict&>(result) = make_verdict(*labelings, p_value, options.alpha, *context.log);
  return result;
}

}  // namespace mmdkit

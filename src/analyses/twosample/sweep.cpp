
#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/test.hpp"
#include "base/error.hpp"
#include "inference/corrections.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index max_bandwidths = 1000;

}  // namespace

void validate(const SweepOptions& options) {
  validate_permutation_test(options);
  validate_margin(options.margin);
  for (const KernelKind kind : options.kernels)
    validate(KernelOptions{kind, {}, options.degree, options.offset, options.distance, options.gamma});
  for (const double bandwidth : options.bandwidths) validate_bandwidth(bandwidth);
  const Index count = options.bandwidths.empty() ? options.grid : std::ssize(options.bandwidths);
  if (count < 1 || count > max_bandwidths) {
    throw usage_error("the grid has {} bandwidths; give from 1 to {} with --grid or --bandwidths", count,
                      max_bandwidths);
  }
  if (options.kernels.empty())
    throw usage_error("there is no kernel to sweep; name one or more with --kernel");
  if (std::ranges::count(options.kernels, Geometry::given,
                         [](KernelKind kind) { return traits(kind).geometry; }) > 0) {
    throw usage_error("a precomputed kernel has no bandwidth to sweep; use `mmdkit test`");
  }
  if (!options.bandwidths.empty() &&
      std::ranges::none_of(options.kernels, &KernelTraits::has_bandwidth, traits)) {
    throw usage_error("none of these kernels has a bandwidth; leave out --bandwidths, or add {}",
                      kernels_where(&KernelTraits::has_bandwidth));
  }
}

SweepResult sweep(const Context& context, const TwoSamples& samples, const SweepOptions& options) {
  validate(options);
  const Design design = checked_design(context, samples, options.margin.has_value());
  const TestLabelings labelings(design, options, options.permutations);
  const MeasureRequest request{.design = design,
                               .labelings = *labelings,
                               .alpha = options.alpha,
                               .bounds_share = true,
                               .may_distribute = true};
  const std::vector<Measurement> found =
      measure_rows(context, samples.rows, request, KernelPlan(options), options);

  SweepResult result{design.sizes(samples.rows->columns()), {.alpha = options.alpha}};
  for (const Measurement& measurement : found) {
    result.sweep.push_back({measurement.estimate});
    result.sweep.back().equivalence =
        judge_margin({&measurement, 1}, options.margin, options.alpha, std::ssize(found));
    if (const auto doubt = rounding_doubt(measurement, options.precision)) context.log->warn(*doubt);
  }
  result.equivalence = judge_margin(found, options.margin, options.alpha);
  if (labelings->count == 0) return result;
  const Search search = adjust_for_search(found);
  for (std::size_t k = 0; k < found.size(); ++k) {
    result.sweep[k].p_value = found[k].draws.p_value();
    result.sweep[k].p_adjusted = search.p_adjusted[k];
    result.sweep[k].reject = rejects(search.p_adjusted[k], options.alpha);
    result.sweep[k].null_statistics = found[k].draws.permuted();
  }
  result.best = search.best;
  static_cast<Verdict&>(result) = make_verdict(*labelings, search.p_value(), options.alpha);
  warn_of_floor(result, *context.log);
  return result;
}

MemoryPlan sweep_memory(const Context& context, const TwoSamples& samples, const SweepOptions& options) {
  const RowSource& rows = *samples.rows;
  const bool has_subgroups = !samples.strata.empty() || !samples.subjects.empty();
  const KernelPlan plan(options);
  return {.input_bytes = rows.held_bytes(),
          .work_bytes = measure_bytes(context, rows.shape(), plan, options, has_subgroups),
          .result_bytes = 3 * plan.size() * options.permutations * Index{sizeof(double)},
          .remedy = "use fewer bandwidths or more ranks"};
}

}  // namespace mmdkit::twosample

#include "analyses/twosample/test.hpp"
#include "analyses/twosample/views/separability.hpp"
#include "base/error.hpp"
#include "inference/corrections.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index max_bandwidths = 1000;

void add_search(Log& log, const TestLabelings& labelings, std::span<const Measurement> found,
                SweepResult& result) {
  const Search search = adjust_for_search(found);
  for (std::size_t k = 0; k < found.size(); ++k) {
    result.sweep[k].p_value = found[k].draws.p_value();
    result.sweep[k].p_adjusted = search.p_adjusted[k];
    result.sweep[k].reject = rejects(search.p_adjusted[k], result.alpha);
    result.sweep[k].null_statistics = found[k].draws.permuted();
  }
  result.best = search.best;
  static_cast<Verdict&>(result) = make_verdict(*labelings, search.p_value(), result.alpha);
  result.bins = labelings.permuted_bins();
  warn_of_floor(result, log);
}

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
  const KernelPlan plan(options);
  const TestLabelings labelings(design, plan, options);
  const MeasureRequest request{.design = design,
                               .labelings = *labelings,
                               .alpha = options.alpha,
                               .bounds_share = true,
                               .may_distribute = true,
                               .bins = labelings.bins()};
  const PooledRows rows{samples.rows, options.precision};
  const std::vector<Measurement> found = measure_rows(context, rows, request, plan, options);

  SweepResult result{design.sizes(samples.rows->columns()), {.alpha = options.alpha}};
  for (const Measurement& measurement : found) {
    result.sweep.push_back({measurement.estimate});
    result.sweep.back().equivalence =
        judge_margin({&measurement, 1}, options.margin, options.alpha, std::ssize(found));
    if (const auto doubt = rounding_doubt(measurement, options.precision)) context.log->warn(*doubt);
  }
  result.equivalence = judge_margin(found, options.margin, options.alpha);
  if (labelings->count > 0) add_search(*context.log, labelings, found, result);
  if (!options.margin) return result;
  result.separability = separability(context, rows, design, {.distance = options.distance}, {}, options.seed);
  allow_for_separability(result.equivalence, result.separability, result.reject.value_or(false));
  for (SweepPoint& point : result.sweep)
    allow_for_separability(point.equivalence, result.separability, point.reject);
  return result;
}

MemoryPlan sweep_memory(const Context& context, const TwoSamples& samples, const SweepOptions& options) {
  const RowSource& rows = *samples.rows;
  return {.input_bytes = rows.held_bytes(),
          .work_bytes = measure_bytes(context, shape_of(samples, options), KernelPlan(options), options),
          .remedy = "use fewer bandwidths or more ranks"};
}

}  // namespace mmdkit::twosample

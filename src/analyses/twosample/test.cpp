#include "analyses/twosample/test.hpp"

#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/test_choice.hpp"
#include "analyses/twosample/test_problem.hpp"
#include "base/error.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::twosample {
namespace {

std::vector<PassKernel> settle_on_subset(const Context& context, const TestProblem& problem, bool rounding) {
  const KernelPlan plan(problem.options.kernel);
  DistanceSample sample;
  if (const Index count = plan.sample_rows(rounding); count > 0) {
    const Geometry geometry = geometry_of(problem.options.kernel.distance);
    sample = sample_distances(context, problem.rows, problem.shared->metric(geometry), problem.options.seed,
                              count, problem.tiles(context, geometry).get());
  }
  return plan.settle(context, sample);
}

}  // namespace

void validate(const TestOptions& options) {
  validate_permutation_test(options);
  validate(options.kernel);
  check_choice(options);
  check_faster_test(options);
  validate_margin(options.margin);
}

Design checked_design(const Context& context, const TwoSamples& samples, bool has_margin) {
  Design design(samples);
  if (const auto obstacle = design.obstacle(samples.x_name, samples.y_name))
    throw input_error("{}", *obstacle);
  if (const auto obstacle = share_bound_obstacle(design); obstacle && has_margin)
    throw usage_error("{}", *obstacle);
  for (const std::string& doubt : design.doubts()) context.log->warn(doubt);
  return design;
}

TestResult two_sample_test(const Context& context, const TwoSamples& samples, const TestOptions& options) {
  validate(options);
  const Design design = checked_design(context, samples, options.margin.has_value());
  check_choice(options, design, samples.rows->columns());
  return run_test(context, {samples.rows, design, options});
}

Index test_bytes(const Context& context, const SourceShape& rows, const TestOptions& options,
                 bool has_subgroups) {
  if (!uses_kernel(options.method)) return classical_test_bytes(context, rows, options.method);
  // A term's rows, and some numbers for each.
  if (estimator_of(options) == Estimator::linear)
    return (4 * rows.columns + 6 * rows.rows) * Index{sizeof(double)};
  PermutationOptions passes = options;
  if (null_of(options) != Null::permutation) passes.permutations = 0;
  return measure_bytes(context, rows, KernelPlan(options.kernel), passes, has_subgroups);
}

MemoryPlan test_memory(const Context& context, const TwoSamples& samples, const TestOptions& options) {
  const RowSource& rows = *samples.rows;
  const bool has_subgroups = !samples.strata.empty() || !samples.subjects.empty();
  // A test past its size limit is a mistake that no memory mends.
  if (!uses_kernel(options.method)) check_choice(options, Design(samples), rows.columns());
  return {.input_bytes = rows.held_bytes(),
          .work_bytes = test_bytes(context, rows.shape(), options, has_subgroups),
          .result_bytes = 4 * (divide_up(rows.rows(), context.comm.size()) + options.permutations) *
                          Index{sizeof(double)},
          .remedy = !uses_kernel(options.method) ? "use --method mmd, which can stream the rows"
                    : options.landmarks > 0      ? "use fewer landmarks, features or threads"
                    : rows.root_only()           ? "run `mmdkit convert` first, since HDF5 can be streamed"
                                                 : "use more ranks"};
}

TestResult run_test(const Context& context, const TestProblem& problem) {
  return uses_kernel(problem.options.method) ? mmd_test(context, problem) : classical_test(context, problem);
}

std::unique_ptr<TileSource> TestProblem::tiles(const Context& context, Geometry geometry) const {
  if (shared != nullptr) return shared->tiles(context, geometry, row_list);
  return row_tiles(context, rows, make_metric(context, *rows, geometry, options.precision));
}

Kernel TestProblem::kernel(const Context& context) const {
  if (shared != nullptr) return settle_on_subset(context, *this, false).front().kernel;
  const Context rest = context.holding(rows->held_bytes());
  return contrast_kernel(options.kernel, settle_kernel(rest, rows, options.kernel, options.seed).bandwidth);
}

Kernel TestProblem::kernel(const Measurement& found) const {
  return contrast_kernel(options.kernel, found.estimate.kernel.bandwidth);
}

Measurement TestProblem::measure(const Context& context, const MeasureRequest& request) const {
  if (shared == nullptr) {
    Measurement found =
        std::move(measure_rows(context, rows, request, KernelPlan(options.kernel), options).front());
    if (const auto doubt = rounding_doubt(found, options.precision)) context.log->warn(*doubt);
    return found;
  }
  const bool rounding = may_round(request.design, request.labelings.count);
  return std::move(
      shared->measure(context, row_list, request, settle_on_subset(context, *this, rounding)).front());
}

}  // namespace mmdkit::twosample

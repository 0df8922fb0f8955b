#include "analyses/twosample/test.hpp"

#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/test_choice.hpp"
#include "analyses/twosample/test_problem.hpp"
#include "base/error.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit {
namespace {

std::vector<PassKernel> settle_on_subset(const Context& context, const TestProblem& problem, bool rounding) {
  const KernelPlan plan(problem.options.kernel);
  DistanceSample sample;
  if (const Index count = plan.sample_rows(rounding); count > 0) {
    const Geometry geometry = geometry_of(problem.options.kernel.distance);
    const SharedRows& all = problem.shared->pairs(geometry);
    sample = sample_distances(context, problem.rows, all.metric(), problem.options.seed, count,
                              problem.tiles(context, geometry).get());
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

TestResult run_test(const Context& context, const TestProblem& problem) {
  return uses_kernel(problem.options.method) ? mmd_test(context, problem) : classical_test(context, problem);
}

std::unique_ptr<TileSource> TestProblem::tiles(const Context& context, Geometry geometry) const {
  if (shared != nullptr) return shared->pairs(geometry).subset(context, row_list);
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
  const bool rounding = may_round(request.design, request.labelings.count());
  return std::move(
      shared->measure(context, row_list, request, settle_on_subset(context, *this, rounding)).front());
}

void conclude(const Context& context, const Labelings& labelings, const NullDraws& draws,
              TestResult& result) {
  if (labelings.count() == 0) return;
  static_cast<Verdict&>(result) = make_verdict(labelings, draws.p_value(), result.alpha, *context.log);
  if (rejects(result.smallest_p_value.value_or(1.0), result.alpha))
    result.threshold = draws.threshold(result.alpha);
  result.null_statistics = draws.permuted();
}

}  // namespace mmdkit

#include "analyses/twosample/test_problem.hpp"

#include "analyses/twosample/sums/kernel_plan.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit {
namespace {

std::vector<PassKernel> settle_on_subset(const Context& context, const TestProblem& problem, bool rounding) {
  const KernelPlan plan(problem.options.kernel);
  DistanceSample sample;
  if (const Index count = plan.sample_rows(rounding); count > 0) {
    const SharedRows& all = problem.shared->all.at(Geometry::squared_distance);
    sample = sample_distances(context, problem.rows, all.metric(), problem.options.seed, count,
                              problem.tiles(context, Geometry::squared_distance).get());
  }
  return plan.settle(context, sample);
}

}  // namespace

std::unique_ptr<TileSource> TestProblem::tiles(const Context& context, Geometry geometry) const {
  if (shared != nullptr) return shared->all.at(geometry).subset(context, shared->row_list);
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
  if (shared == nullptr)
    return std::move(measure_rows(context, rows, request, KernelPlan(options.kernel), options).front());
  const Index labelings = request.labelings.count();
  const Context rest = context.holding(measure_bytes(context, *rows, labelings, 1));
  const TileMaker make_tiles = [&](Geometry geometry) { return tiles(rest, geometry); };
  return std::move(measure_all(context, make_tiles, request,
                               settle_on_subset(rest, *this, may_round(request.design, labelings)))
                       .front());
}

void conclude(const Context& context, const Labelings& labelings, const NullDraws& draws,
              TestResult& result) {
  if (labelings.count() == 0) return;
  static_cast<Verdict&>(result) = make_verdict(labelings, draws.p_value(), result.alpha, *context.log);
  if (labelings.smallest_p_value() <= result.alpha) result.threshold = draws.threshold(result.alpha);
  result.null_statistics = draws.permuted();
}

}  // namespace mmdkit

#include "analyses/twosample/test.hpp"

#include "analyses/twosample/test_choice.hpp"
#include "analyses/twosample/test_problem.hpp"
#include "analyses/twosample/views/separability.hpp"
#include "base/error.hpp"

namespace mmdkit::twosample {

void validate(const TestOptions& options) {
  validate_permutation_test(options);
  validate(options.kernel);
  check_choice(options);
  views_of(options);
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
  // A test of a few milliseconds would spend much of them on waking other threads.
  constexpr Index most_work_alone = 40'000;
  Context team = context;
  if (design.rows() * (design.rows() + samples.rows->columns()) <= most_work_alone &&
      options.permutations < 10'000)
    team.threads = 1;
  return run_test(team, {{samples.rows, options.precision}, design, options});
}

Index test_bytes(const Context& context, const TestShape& shape, const TestOptions& options) {
  const SourceShape& rows = shape.rows;
  if (!uses_kernel(options.method)) return classical_test_bytes(context, rows, options.method);
  // A term's rows, and some numbers for each.
  if (estimator_of(options) == Estimator::linear)
    return (4 * rows.columns + 6 * rows.rows) * Index{sizeof(double)};
  PermutationOptions passes = options;
  if (null_of(options) != Null::permutation) passes.permutations = 0;
  if (estimator_of(options) == Estimator::paired) passes.bins = 0;
  return measure_bytes(context, shape, KernelPlan(options.kernel, views_of(options)), passes);
}

TestShape shape_of(const TwoSamples& samples, const PermutationOptions& options) {
  TestShape shape = TestShape::of(samples.rows->shape(), samples.strata, samples.subjects);
  // A square source may be a precomputed matrix, which is not binned.
  if (shape.has_subgroups && samples.rows->rows() != samples.rows->columns()) {
    const Design design(samples);
    shape.is_binned = BinSizes::of(design, options.bins, options.permutations).has_value();
    if (shape.is_binned && design.has_subjects())
      shape.units = design.units() <= most_unbinned_units ? design.units() : most_automatic_bins;
  }
  shape.is_distributed = samples.subjects.empty();
  return shape;
}

MemoryPlan test_memory(const Context& context, const TwoSamples& samples, const TestOptions& options) {
  const RowSource& rows = *samples.rows;
  // A test past its size limit is a mistake that no memory mends.
  if (!uses_kernel(options.method)) check_choice(options, Design(samples), rows.columns());
  return {.input_bytes = rows.held_bytes(),
          .work_bytes = test_bytes(context, shape_of(samples, options), options),
          .remedy = !uses_kernel(options.method) ? "use --method mmd, which can stream the rows"
                    : options.landmarks > 0      ? "use fewer landmarks, features or threads"
                    : rows.root_only()           ? "run `mmdkit convert` first, since HDF5 can be streamed"
                                                 : "use more ranks"};
}

TestResult run_test(const Context& context, const TestProblem& problem) {
  return uses_kernel(problem.options.method) ? mmd_test(context, problem) : classical_test(context, problem);
}

}  // namespace mmdkit::twosample

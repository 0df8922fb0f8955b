#include "analyses/twosample/test.hpp"

#include "analyses/twosample/classical_test.hpp"
#include "analyses/twosample/estimators.hpp"
#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/test_choice.hpp"
#include "base/error.hpp"

namespace mmdkit {

void validate(const TestOptions& options) {
  check_faster_test(static_cast<const PermutationOptions&>(options));
  validate(static_cast<const PermutationOptions&>(options));
  validate(options.kernel);
  check_choice(options);
  check_faster_test(options);
}

Design checked_design(const Context& context, const TwoSamples& samples) {
  Design design(samples);
  if (const auto obstacle = design.obstacle(samples.x_name, samples.y_name))
    throw input_error("{}", *obstacle);
  for (const std::string& doubt : design.doubts()) context.log->warn(doubt);
  return design;
}

TestResult two_sample_test(const Context& context, const TwoSamples& samples, const TestOptions& options) {
  validate(options);
  const Design design = checked_design(context, samples);
  check_choice(options, design, samples.rows->columns());
  return run_test(context, {samples.rows, design, options});
}

TestResult run_test(const Context& context, const TestProblem& problem) {
  return uses_kernel(problem.options.method) ? mmd_test(context, problem) : classical_test(context, problem);
}

}  // namespace mmdkit

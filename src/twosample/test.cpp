#include "twosample/test.hpp"

#include "base/error.hpp"
#include "twosample/kernel_plan.hpp"

namespace mmdkit {

void validate(const TestOptions& options) {
  validate(static_cast<const PermutationOptions&>(options));
  validate(options.kernel);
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
  const Labelings labelings(design, options.permutations, options.seed);
  Measurement found = std::move(measure_rows(context, samples.rows,
                                             {design, labelings, default_contrast(design), options.alpha},
                                             KernelPlan(options.kernel), options)
                                    .front());

  const bool tested = labelings.count() > 0;
  const auto p_value = tested ? std::optional(found.draws.p_value()) : std::nullopt;
  TestResult result{design.sizes(samples.rows->columns()), found.estimate,
                    make_verdict(labelings, p_value, options.alpha, *context.log)};
  if (tested) {
    result.threshold = found.draws.threshold(options.alpha);
    result.null_statistics = found.draws.permuted();
  }
  result.row_sums_x = std::move(found.with_x);
  result.row_sums_y = std::move(found.with_y);
  return result;
}

}  // namespace mmdkit

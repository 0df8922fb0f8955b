#pragma once

#include "analyses/twosample/measure_rows.hpp"
#include "mmdkit/test.hpp"
#include "parallel/context.hpp"

namespace mmdkit::twosample {

/// The options of a test of the Gaussian kernel alone.
inline TestOptions one_kernel_test(PermutationOptions options, std::optional<double> bandwidth = {}) {
  options.views = {ViewKind::kernel};
  return {options, {.bandwidth = bandwidth}};
}

/// Throws a usage error for options that make no test. It reads no data, so call it first.
void validate(const TestOptions& options);

/// The design of two samples. Throws an input error if they cannot be compared, and warns of its doubts.
Design checked_design(const Context& context, const TwoSamples& samples, bool has_margin = false);

/// MMD^2 with its variance, and the permutation test of the options' views, in O(N^2 d) time for many rows.
/// The Gram matrix is never stored. The options may choose another estimator, null or method. A rank may get
/// only a run of the row sums; the runs then follow each other in rank order.
TestResult two_sample_test(const Context& context, const TwoSamples& samples, const TestOptions& options);

/// Collective. The least memory that it takes beside the source, for rows of this shape.
Index test_bytes(const Context& context, const TestShape& shape, const TestOptions& options);
TestShape shape_of(const TwoSamples& samples, const PermutationOptions& options);
MemoryPlan test_memory(const Context& context, const TwoSamples& samples, const TestOptions& options);

/// Throws a usage error for an empty grid and the like. It reads no data, so call it first.
void validate(const SweepOptions& options);

/// The test under many kernels and bandwidths, from one pass over the distances.
SweepResult sweep(const Context& context, const TwoSamples& samples, const SweepOptions& options);
MemoryPlan sweep_memory(const Context& context, const TwoSamples& samples, const SweepOptions& options);

}  // namespace mmdkit::twosample

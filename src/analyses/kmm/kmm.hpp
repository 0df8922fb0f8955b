#pragma once

#include "analyses/kmm/kernel_problem.hpp"
#include "mmdkit/kmm.hpp"

namespace mmdkit::weighting {

/// Throws a usage error for options that make no problem. It reads no data, so call it first.
void validate(const KmmOptions& options);

/// Kernel mean matching, with its diagnostics and warnings. `rows` holds the m training rows, then the test
/// rows. It takes one pass over all pairs, and one over the training pairs for each iteration.
///
/// `points` are further rows to weight, and need a ridge. They get the function that the optimality
/// conditions make of the weights: clip((m mean_j k(x, x'_j) - sum_i b_i k(x, x_i) + v) / ridge, 0,
/// max_weight).
KmmResult match_means(const Context& context, const SourcePointer& rows, Index m, const KmmOptions& options,
                      const SourcePointer& points = nullptr);
MemoryPlan kmm_memory(const Context& context, const TrainAndTest& samples, const KmmOptions& options,
                      const SourcePointer& points);

}  // namespace mmdkit::weighting

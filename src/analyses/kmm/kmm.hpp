#pragma once

#include "analyses/kmm/kernel_problem.hpp"
#include "mmdkit/kmm.hpp"

namespace mmdkit::weighting {

/// Throws a usage error for options that make no problem. It reads no data, so call it first.
void validate(const KmmOptions& options);

/// Kernel mean matching, with its diagnostics and warnings. It takes one pass over all pairs, and one over
/// the training pairs for each iteration.
///
/// With sampling weights s, the test rows' mean is weighted, and the ridge draws b towards s: its term is
/// ridge |b - s + 1|^2 / m^2. The figures named `_before` are then those of b = s.
///
/// `points` are further rows to weight, and need a ridge. They get the function that the optimality
/// conditions make of the weights: clip((m mean_j k(x, x'_j) - sum_i b_i k(x, x_i) + v) / ridge, 0,
/// max_weight).
KmmResult match_means(const Context& context, const TrainAndTest& samples, const KmmOptions& options,
                      const SourcePointer& points = nullptr);
/// The weights of further rows under an earlier `fit` of the same samples and options, of which it takes the
/// weights, the ridge and the multiplier. Nothing is solved.
std::vector<double> weigh_further_rows(const Context& context, const TrainAndTest& samples,
                                       const KmmOptions& options, const KmmResult& fit,
                                       const SourcePointer& points);

MemoryPlan kmm_memory(const Context& context, const TrainAndTest& samples, const KmmOptions& options,
                      const SourcePointer& points);

}  // namespace mmdkit::weighting

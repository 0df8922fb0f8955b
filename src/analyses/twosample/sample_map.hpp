#pragma once

#include <array>
#include <vector>

#include "inference/design.hpp"
#include "kernel/kernel.hpp"
#include "parallel/context.hpp"

namespace mmdkit::twosample {

/// A larger group is represented by this many rows, drawn by the seed.
inline constexpr Index mapped_rows_per_group = 300;

struct Component {
  /// The component's fraction of the mapped rows' variance in the kernel's feature space.
  double fraction = 0.0;
  /// One score for each mapped row. Their mean in X is no larger than that in Y.
  std::vector<double> scores;
};

/// Some rows of two samples in the plane of their two leading kernel principal components.
struct SampleMap {
  Kernel kernel;
  /// Positions among the pooled rows, ascending. Empty if the memory did not allow a map.
  std::vector<Index> rows;
  std::array<Component, 2> components;
};

/// Collective; the components are on the root alone. X is the first `samples.m` rows. Each stratum is centred
/// by itself, so that the map shows what a test compares. The cost does not grow with the rows beyond those
/// mapped.
SampleMap map_samples(const Context& context, const TwoSamples& samples, const Kernel& kernel,
                      std::uint64_t seed);

/// Collective. Maps the samples with the kernel of a finished test, or with the linear one if it had none.
SampleMap map_samples(const Context& context, const TwoSamples& samples, const TestOptions& options,
                      const TestResult& result);

}  // namespace mmdkit::twosample

#pragma once

#include <span>

#include "analyses/twosample/sums/measure.hpp"

namespace mmdkit {

/// Throws a usage error for an empty grid and the like. It reads no data, so call it first.
void validate(const SweepOptions& options);

/// p-values that stay valid after picking the best of several kernels.
struct Search {
  std::vector<double> p_adjusted;
  Index best = 0;
};

/// Each labelling, the observed one included, gets a p-value and a standardised statistic z under each
/// kernel, and is ranked by its smallest p, then its largest z. A kernel's adjusted p-value is the share of
/// labelings that rank at least as high as the observed one does under that kernel. The draws must share
/// their labelings.
Search adjust_for_search(std::span<const Measurement> measurements);

/// The test under many kernels and bandwidths, from one pass over the distances.
SweepResult sweep(const Context& context, const TwoSamples& samples, const SweepOptions& options);

}  // namespace mmdkit
